#include "rewrite/instrument.h"

#include "cli/commands.h"
#include "cli/rewrite_summary.h"

namespace temper::cli {
namespace {

struct Arguments {
  InstrumentRequest request;
  SummaryOptions summary;
};

void run(const Arguments& arguments) {
  print_summary(instrument(arguments.request), arguments.request.output, arguments.summary);
}

}  // namespace

void add_instrument(CommandLine& line) {
  Command command = line.add("instrument", "Write a copy of a program that counts its branches and calls",
                             "temper instrument ./program -o program.counting --counts program.counts");
  Arguments& arguments = command.runs(run);
  command.option("BINARY", arguments.request.binary, "", "The program").required();
  command.option("-o,--output", arguments.request.output, "FILE", "The file to write").required();
  command
      .option("--counts", arguments.request.counts, "PATH",
              "The file, or existing folder, where all its runs add up")
      .required();
  arguments.summary.add_to(command);
}

}  // namespace temper::cli
