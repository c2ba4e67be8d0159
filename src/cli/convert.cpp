#include "cli/commands.h"
#include "profile/fdata.h"
#include "profile/load.h"

namespace temper::cli {
namespace {

struct Arguments {
  std::string binary;
  std::vector<std::string> profiles;
  std::vector<u64> pids;
  std::string output;
};

void run(const Arguments& arguments) {
  if (arguments.output.ends_with(".yaml") || arguments.output.ends_with(".yml")) {
    throw UsageError("only fdata can be written, so name the output NAME.fdata");
  }
  check_output_path(arguments.output, {&arguments.binary, 1});
  check_output_path(arguments.output, files_of_profiles(arguments.profiles));
  const Program program(arguments.binary);
  const Profile profile = load_profiles(program, arguments.profiles, arguments.pids);
  OutputFile output(arguments.output);
  write_fdata(program, ProfiledFunctions(program, profile, describe_profiles(arguments.profiles)), output);
  output.commit();
}

}  // namespace

void add_convert(CommandLine& line) {
  Command command = line.add("convert", "Add profiles up and write them in BOLT's fdata format",
                             "temper convert ./program -p program.counts -o program.fdata");
  Arguments& arguments = command.runs(run);
  command.option("BINARY", arguments.binary, "", "The program that was profiled").required();
  command.option("-p,--profile", arguments.profiles, "PROFILE", "Profiles of the program").required();
  command.option("--pid", arguments.pids, "PID", "Take only these processes from recordings");
  command.option("-o,--output", arguments.output, "FILE", "The fdata file to write").required();
}

}  // namespace temper::cli
