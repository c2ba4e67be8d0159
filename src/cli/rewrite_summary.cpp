#include "cli/rewrite_summary.h"

#include <fmt/core.h>

#include <map>

#include "base/json.h"
#include "base/terminal.h"

namespace temper::cli {
namespace {

constexpr size_t names_per_reason = 3;
constexpr size_t longest_name = 60;

Json rows_as_json(const DynoStats& stats) {
  Json rows = Json::object();
  for (const DynoStats::Row& row : stats.rows()) rows[std::string(row.name)] = row.count;
  return rows;
}

Json as_json(const RewriteSummary& summary, const std::string& output, const SummaryOptions& options) {
  Json document{{"output", output},
                {"functions_moved", summary.functions_moved},
                {"hot_bytes", summary.hot_bytes},
                {"cold_bytes", summary.cold_bytes}};
  if (summary.instructions != 0) {
    document["executed_instructions"] = summary.instructions;
    document["moved_instruction_share"] = summary.moved_instruction_share();
  }
  Json& list = document["left_in_place"] = Json::array();
  for (const RewriteSummary::LeftInPlace& left : summary.left_in_place) {
    list.push_back({{"function", left.name}, {"reason", describe(left.obstacle)}});
    if (summary.instructions != 0) {
      list.back().update({{"calls", left.calls}, {"executed_instructions", left.instructions}});
    }
  }
  if (const auto& stats = summary.before_and_after) {
    document["dyno_stats"] = {{"before", rows_as_json(stats->first)}, {"after", rows_as_json(stats->second)}};
  }
  for (const PhaseTimer::Phase& phase : summary.timer.phases()) {
    if (options.time) document["phase_seconds"][phase.name] = phase.seconds;
  }
  return document;
}

void print_left_in_place(const RewriteSummary& summary) {
  struct Group {
    size_t functions = 0;
    double calls = 0;
    double instructions = 0;
    std::string names;
  };
  std::map<Obstacle, Group> groups;
  for (const RewriteSummary::LeftInPlace& left : summary.left_in_place) {
    Group& group = groups[left.obstacle];
    group.calls += static_cast<double>(left.calls);
    group.instructions += static_cast<double>(left.instructions);
    if (++group.functions > names_per_reason) continue;
    group.names += (group.functions == 1 ? "" : ", ") + printable(left.name.substr(0, longest_name));
  }
  if (!groups.empty()) fmt::print("Left in place:\n");
  for (const auto& [obstacle, group] : groups) {
    std::string cost;
    if (summary.instructions != 0) {
      cost = fmt::format("{:.0f} calls; ", group.calls);
      if (group.instructions != 0) {
        cost += fmt::format("{:.2f}% of instructions; ",
                            100 * group.instructions / static_cast<double>(summary.instructions));
      }
    }
    fmt::print("{:7}  {} ({}{}{})\n", group.functions, describe(obstacle), cost, group.names,
               group.functions > names_per_reason ? ", ..." : "");
  }
}

void print_dyno_stats(const DynoStats& before, const DynoStats& after) {
  const std::vector<DynoStats::Row> old_rows = before.rows();
  const std::vector<DynoStats::Row> new_rows = after.rows();
  fmt::print("\nThe profiled run in the original layout:\n");
  for (const DynoStats::Row& row : old_rows) fmt::print("{:20} : {}\n", row.count, row.name);
  fmt::print("\nModelled in the new layout:\n");
  for (size_t i = 0; i < new_rows.size(); ++i) {
    const auto old_count = static_cast<double>(old_rows[i].count);
    std::string change = new_rows[i].count == old_rows[i].count ? "=" : "new";
    if (change != "=" && old_count != 0) {
      change = fmt::format("{:+.1f}%", 100 * (static_cast<double>(new_rows[i].count) / old_count - 1));
    }
    fmt::print("{:20} : {} ({})\n", new_rows[i].count, new_rows[i].name, change);
  }
}

}  // namespace

void SummaryOptions::add_to(Command& command) {
  command.flag("--time", time, "Print how long each phase took");
  command.flag("--json", json, "Print the summary as JSON, with every function that was left in place");
}

void print_summary(const RewriteSummary& summary, const std::string& output, const SummaryOptions& options) {
  if (options.json) return print_json(as_json(summary, output, options));
  fmt::print("Wrote {}: moved {} of {} functions, as {} bytes of hot code and {} of cold.\n",
             printable(output), summary.functions_moved,
             summary.functions_moved + summary.left_in_place.size(), summary.hot_bytes, summary.cold_bytes);
  if (summary.instructions != 0) {
    fmt::print("They hold {:.2f}% of the instructions that the profile shows executed.\n",
               100 * summary.moved_instruction_share());
  }
  print_left_in_place(summary);
  if (summary.before_and_after) {
    print_dyno_stats(summary.before_and_after->first, summary.before_and_after->second);
  }
  if (!options.time) return;
  fmt::print("\n");
  for (const PhaseTimer::Phase& phase : summary.timer.phases()) {
    fmt::print("{:9.3f} s  {}\n", phase.seconds, phase.name);
  }
}

}  // namespace temper::cli
