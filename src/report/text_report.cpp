#include "report/text_report.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "base/terminal.h"
#include "report/labels.h"
#include "report/text_view.h"

namespace temper::report {
namespace {

using analysis::Cost;
using analysis::EventProfile;
using analysis::Row;
using Cells = TextTable::Cells;

constexpr size_t callers_shown = 3;
constexpr size_t callees_shown = 5;
constexpr size_t heading_width = 120;

void write_heading(const TextView& view, const analysis::Analysis& analysis, std::string& text) {
  const recording::Machine& machine = analysis.machine;
  std::vector<std::string> facts = {machine.hostname, machine.architecture, machine.cpu_description,
                                    std::string(recording::core_name(machine.common_midr)),
                                    machine.kernel_release.empty() ? "" : "Linux " + machine.kernel_release};
  std::erase(facts, "");
  const auto write = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:<11}{}\n", label, printable(value));
  };
  write("Recording", analysis.recording);
  write("Machine", absl::StrJoin(facts, ", "));
  const auto& words = machine.command_line;
  const auto dashes = std::ranges::find(words, "--");
  const std::string command =
      absl::StrJoin(dashes != words.end() ? dashes + 1 : words.begin(), words.end(), " ");
  const bool fits = view.name(command, heading_width) == command;
  write("Command", fits ? command : command.substr(0, command.rfind(' ', heading_width)) + " ...");
}

// Writes one event's tables.
class EventWriter {
 public:
  EventWriter(const TextView& view, const EventProfile& profile, std::string& text)
      : view_(view), profile_(profile), text_(text) {}

  void write() const {
    const auto function_cells = [&](u32 function) { return view_.function_cells(function); };
    write_summary();
    write_processes();
    write_rows("Mapped files", {"File"}, profile_.modules, TextView::short_table, [&](u32 module) {
      const std::string& path = view_.code().modules[module].path;
      return Cells{path.empty() ? std::string(unknown) : path};
    });
    write_rows("Functions", {"File", "Function"}, profile_.functions, TextView::long_table, function_cells);
    if (profile_.has_stacks()) {
      write_functions_by_total();
      write_callers();
    }
    write_rows("Inlined functions (also counted in the functions that hold them)", {"File", "Function"},
               profile_.inlined_functions, TextView::short_table, function_cells);
    write_source();
    if (profile_.spe) write_spe_tables(view_, *profile_.spe, text_);
  }

 private:
  std::string share(Cost cost) const { return percent(cost.period, profile_.cost.period); }

  void write_summary() const {
    const auto [period, samples] = profile_.cost;
    const std::string amount = profile_.event.is_clock()
                                   ? fmt::format("{:.3f} s", static_cast<double>(period) / 1e9)
                                   : with_commas(period) + (profile_.spe ? " operations" : " events");
    text_ += fmt::format("\n== {}: {} sample{} (about {}), {} call stacks ==\n",
                         printable(profile_.event.name), with_commas(samples), samples == 1 ? "" : "s",
                         amount, profile_.has_stacks() ? name_of(profile_.stack_source) : "no");
  }

  void write_processes() const {
    if (profile_.processes.size() == 1) return;
    TextTable table("Processes", {"Share", "Samples", "Pid"}, {"Name"});
    Cost rest = profile_.cost;
    const auto shown = view_.top(profile_.processes);
    for (const analysis::Process& process : shown) {
      const bool is_known = process.pid != recording::unknown_id;
      table.add({share(process.cost), with_commas(process.cost.samples),
                 is_known ? std::to_string(process.pid) : ""},
                {process.name.empty() ? std::string(unknown) : process.name});
      rest = rest - process.cost;
    }
    const size_t left_out = profile_.processes.size() - shown.size();
    if (left_out != 0) table.add({share(rest), with_commas(rest.samples)}, {with_commas(left_out) + " more"});
    table.write(text_);
  }

  // The costliest rows, and one for the rest of those that have a self cost.
  template <typename NameRow>
  void write_rows(std::string title, const Cells& headings, const std::vector<Row>& rows, size_t by_default,
                  const NameRow& name_row) const {
    TextTable table(std::move(title), {"Self", "Total", "Samples"}, headings);
    const std::span<const Row> shown = view_.top(rows, by_default);
    const bool has_totals = profile_.has_stacks() ||
                            std::ranges::any_of(shown, [](const Row& row) { return row.total != row.self; });
    for (const Row& row : shown) {
      table.add({share(row.self), has_totals ? share(row.total) : "", with_commas(row.self.samples)},
                name_row(row.index));
    }
    Cost rest;
    size_t left_out = shown.size();
    for (; left_out < rows.size() && rows[left_out].self.samples != 0; ++left_out) {
      rest += rows[left_out].self;
    }
    left_out -= shown.size();
    if (left_out != 0) {
      table.add({share(rest), "", with_commas(rest.samples)}, {with_commas(left_out) + " more"});
    }
    table.write(text_);
  }

  void write_functions_by_total() const {
    std::vector<Row> rows = profile_.functions;
    std::ranges::stable_sort(rows, std::greater(), &Row::total);
    TextTable table("Functions with all that they call", {"Total", "Self", "Samples"}, {"File", "Function"});
    for (const Row& row : view_.top(rows, TextView::long_table)) {
      table.add({share(row.total), share(row.self), with_commas(row.total.samples)},
                view_.function_cells(row.index));
    }
    table.write(text_);
  }

  void write_callers() const {
    std::vector<std::vector<const analysis::Call*>> chief_calls(view_.code().functions.size());
    for (const analysis::Call& call : profile_.calls) {
      auto& chief = chief_calls[call.callee];
      if (call.caller != call.callee && chief.size() < callers_shown) chief.push_back(&call);
    }
    TextTable table("Chief callers of the costliest functions", {"Total"}, {"File", "Function"});
    for (const Row& callee : view_.top(profile_.functions, callees_shown)) {
      if (!chief_calls[callee.index].empty()) {
        table.add({share(callee.total)}, view_.function_cells(callee.index));
      }
      for (const analysis::Call* call : chief_calls[callee.index]) {
        Cells caller = view_.function_cells(call->caller);
        caller[1].insert(0, "  from ");
        table.add({share(call->cost)}, caller);
      }
    }
    table.write(text_);
  }

  void write_source() const {
    if (std::ranges::all_of(profile_.lines, [](const Row& row) { return row.index == 0; })) {
      text_ +=
          "\nNo source lines: no debug information was found. Build with -g, or supply the debug files.\n";
      return;
    }
    write_rows("Source files", {"File"}, profile_.source_files, TextView::short_table,
               [&](u32 file) { return Cells{file == 0 ? no_lines() : view_.source_file(file)}; });
    write_rows("Lines", {"Line", "Function"}, profile_.lines, TextView::short_table,
               [&](u32 line) { return view_.line_cells(line); });
  }

  // Says where the code without lines is.
  std::string no_lines() const {
    const symbolize::CodeMap& code = view_.code();
    std::vector<u64> by_module(code.modules.size());
    for (const analysis::StackSet& set : profile_.stack_sets) {
      for (const analysis::StackSet::Stack& stack : set.stacks) {
        const u32 place = set.places_of(stack)[0];
        if (code.frames_of(place)[0].line == 0) by_module[code.places[place].module] += stack.cost.period;
      }
    }
    const auto most = std::ranges::max_element(by_module);
    const symbolize::Module& module = code.modules[most - by_module.begin()];
    if (*most == 0 || module.path.empty()) return std::string(unknown);
    return fmt::format("{} (no debug information, chiefly in {})", unknown, module_name(module));
  }

  const TextView& view_;
  const EventProfile& profile_;
  std::string& text_;
};

}  // namespace

std::string text_report(const analysis::Analysis& analysis, const TextOptions& options) {
  const TextView view(analysis, options);
  std::string text;
  write_heading(view, analysis, text);
  for (const EventProfile& profile : analysis.events) EventWriter(view, profile, text).write();
  return text;
}

}  // namespace temper::report
