#include <fmt/core.h>

#include <limits>

#include "analysis/analysis.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace temper::cli {
namespace {

struct ReportArguments {
  std::string recording;
  analysis::AnalysisOptions analysis;
  std::optional<u64> rows;
  bool no_inline = false;
  bool full_names = false;
  bool json = false;
  bool time = false;
};

void report(const ReportArguments& arguments) {
  PhaseTimer timer;
  const recording::Recording recording(arguments.recording);
  timer.finished("open");
  analysis::AnalysisOptions options = arguments.analysis;
  options.inline_frames = !arguments.no_inline;
  const analysis::Analysis analysis = analysis::analyze(recording, options, timer);
  for (const std::string& warning : analysis.warnings) warn(warning);

  constexpr size_t all_rows = std::numeric_limits<size_t>::max();
  const std::optional<size_t> rows = arguments.rows == 0 ? all_rows : arguments.rows;
  if (arguments.json) {
    report::print_json_report(analysis, rows.value_or(all_rows));
  } else {
    fmt::print("{}", report::text_report(analysis, {rows, arguments.full_names}));
  }
  timer.finished("print");
  if (!arguments.time) return;
  for (const auto& [name, seconds] : timer.phases()) progress(fmt::format("{:<10}{:7.3f} s", name, seconds));
}

}  // namespace

void add_report(CommandLine& line) {
  Command command = line.add("report", "Show where a recording's cost lies, by function, file and line",
                             "temper report perf.data");
  auto& arguments = command.runs(report);
  symbolize::SearchPaths& paths = arguments.analysis.search_paths;
  command.option("RECORDING", arguments.recording, "FILE", "A perf.data, or - for standard input").required();
  command.option("--pid", arguments.analysis.pids, "PID", "Count only these processes");
  command.option("--rows", arguments.rows, "N", "Rows in each table; 0 for all, as in JSON by default");
  command.flag("--full-names", arguments.full_names, "Do not shorten long names and paths");
  command.flag("--no-inline", arguments.no_inline, "Do not look up inlined functions");
  command.option("--sysroot", paths.sysroot, "DIR", "A copy of the recorded machine's files");
  command.option("--binary", paths.binaries, "FILE",
                 "A program, library, vmlinux or debug file that has moved");
  command.option("--build-id-cache", paths.build_id_cache, "DIR",
                 "perf's copies of files (default: ~/.debug)");
  command.flag("--json", arguments.json, "Print JSON");
  command.flag("--time", arguments.time, "Say how long each phase took");
}

}  // namespace temper::cli
