#include "rewrite/optimize.h"

#include "cli/commands.h"
#include "cli/rewrite_summary.h"

namespace temper::cli {
namespace {

struct Arguments {
  OptimizeRequest request;
  SummaryOptions summary;
};

void run(const Arguments& arguments) {
  if (arguments.request.profiles.empty() && !arguments.request.shuffle_seed) {
    throw UsageError("--profile or --shuffle is required");
  }
  print_summary(optimize(arguments.request), arguments.request.output, arguments.summary);
}

}  // namespace

void add_optimize(CommandLine& line) {
  Command command = line.add("optimize", "Write a copy of a program with a better code layout",
                             "temper optimize ./program -p program.counts -o program.tuned");
  Arguments& arguments = command.runs(run);
  OptimizeRequest& request = arguments.request;
  command.option("BINARY", request.binary, "", "The program").required();
  const Option profiles = command.option("-p,--profile", request.profiles, "PROFILE",
                                         "Profiles of the program, which are added up");
  command.option("--pid", request.pids, "PID", "Take only these processes from recordings");
  command.option("-o,--output", request.output, "FILE", "The file to write").required();
  const Option shuffle = command
                             .option("--shuffle", request.shuffle_seed, "SEED",
                                     "Lay every function out at random, to test rewriting")
                             .excludes(profiles);
  command.flag("--dyno-stats", request.wants_dyno_stats, "Print branch statistics before and after")
      .excludes(shuffle);
  arguments.summary.add_to(command);
}

}  // namespace temper::cli
