#include "base/terminal.h"
#include "cli/commands.h"
#include "report/inspect_view.h"

namespace temper::cli {
namespace {

struct Arguments {
  std::string recording;
  bool json = false;
};

void inspect(const Arguments& arguments) {
  const recording::Recording opened(arguments.recording);
  const recording::Inventory inventory = take_inventory(opened);
  (arguments.json ? report::print_inspection_json : report::print_inspection)(opened, inventory);
  // The other losses are among the results.
  recording::Tally unread;
  unread[recording::Loss::UnreadBytes] = inventory.tally[recording::Loss::UnreadBytes];
  for (const std::string& warning : opened.warnings(unread)) warn(warning);
  if (const auto refusal = opened.foreign_trace_error()) warn(refusal->what());
}

}  // namespace

void add_inspect(CommandLine& line) {
  Command command =
      line.add("inspect", "Say what a recording holds, and how sound it is", "temper inspect perf.data");
  auto& arguments = command.runs(inspect);
  command
      .option("RECORDING", arguments.recording, "PATH", "A perf.data or raw SPE buffer; - for standard input")
      .required();
  command.flag("--json", arguments.json, "Print JSON");
}

}  // namespace temper::cli
