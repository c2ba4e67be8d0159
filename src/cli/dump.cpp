#include "base/terminal.h"
#include "cli/commands.h"
#include "recording/index.h"
#include "report/spe_dump.h"

namespace temper::cli {
namespace {

struct Arguments {
  std::string recording;
  bool csv = false;
  bool json = false;
};

void dump(const Arguments& arguments) {
  const recording::Recording opened(arguments.recording);
  opened.refuse_foreign_trace();
  if (!opened.index().trace.is_spe()) {
    throw Error(opened.path(), "holds no Arm SPE data", "'temper inspect' says what it holds");
  }
  recording::Tally tally = opened.index().tally;
  if (arguments.csv || arguments.json) {
    tally = print_spe_records(opened, arguments.csv ? report::RowFormat::Csv : report::RowFormat::Json);
  } else {
    report::print_spe_packets(opened);
  }
  for (const std::string& warning : opened.warnings(tally)) warn(warning);
}

}  // namespace

void add_dump(CommandLine& line) {
  Command command = line.add("dump", "Print Arm SPE packets as perf does, or records as rows",
                             "temper dump --csv spe.data > records.csv");
  auto& arguments = command.runs(dump);
  command
      .option("RECORDING", arguments.recording, "PATH", "A perf.data or raw SPE buffer; - for standard input")
      .required();
  const Option csv = command.flag("--csv", arguments.csv, "Print a row for each record");
  command.flag("--json", arguments.json, "Print the same rows as a JSON array").excludes(csv);
}

}  // namespace temper::cli
