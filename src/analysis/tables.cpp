#include "analysis/tables.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>

namespace temper::analysis {
namespace {

using symbolize::CodeMap;
using symbolize::Frame;

// For each place, the rows of one table that it belongs to. The first gets the self cost.
class Membership {
 public:
  template <typename AddRows>
  Membership(const CodeMap& code, size_t row_count, const AddRows& add_rows) : row_count_(row_count) {
    starts_.reserve(code.places.size() + 1);
    for (u32 place = 0; place < code.places.size(); ++place) {
      add_rows(code.frames_of(place), rows_);
      starts_.push_back(rows_.size());
    }
  }

  size_t row_count() const { return row_count_; }
  std::span<const u32> rows_of(u32 place) const {
    return {rows_.data() + starts_[place], rows_.data() + starts_[place + 1]};
  }

 private:
  size_t row_count_;
  std::vector<u32> starts_{0};
  std::vector<u32> rows_;
};

// A sum to which each stack adds at most once.
struct OncePerStack {
  Cost cost;
  const StackSet::Stack* latest = nullptr;

  void add(const StackSet::Stack& stack) {
    if (std::exchange(latest, &stack) != &stack) cost += stack.cost;
  }
};

std::vector<Row> sum_rows(const EventProfile& profile, const Membership& membership) {
  std::vector<Cost> selves(membership.row_count());
  std::vector<OncePerStack> totals(membership.row_count());
  for (const StackSet& set : profile.stack_sets) {
    for (const StackSet::Stack& stack : set.stacks) {
      const std::span<const u32> places = set.places_of(stack);
      if (const auto own = membership.rows_of(places[0]); !own.empty()) selves[own[0]] += stack.cost;
      for (const u32 place : places) {
        for (const u32 row : membership.rows_of(place)) totals[row].add(stack);
      }
    }
  }
  std::vector<Row> rows;
  for (u32 i = 0; i < totals.size(); ++i) {
    if (totals[i].cost.samples != 0) rows.push_back({i, selves[i], totals[i].cost});
  }
  std::ranges::sort(rows, std::greater(),
                    [](const Row& row) { return std::tuple(row.self, row.total, ~row.index); });
  return rows;
}

std::vector<u32> holders_of_places(const CodeMap& code) {
  std::vector<u32> holders(code.places.size());
  for (u32 place = 0; place < holders.size(); ++place) holders[place] = code.frames_of(place).back().function;
  return holders;
}

std::vector<Call> sum_calls(const EventProfile& profile, const CodeMap& code) {
  const std::vector<u32> holders = holders_of_places(code);
  absl::flat_hash_map<u64, OncePerStack> sums;
  for (const StackSet& set : profile.stack_sets) {
    for (const StackSet::Stack& stack : set.stacks) {
      const std::span<const u32> places = set.places_of(stack);
      for (size_t i = 1; i < places.size(); ++i) {
        sums[u64{holders[places[i]]} << 32 | holders[places[i - 1]]].add(stack);
      }
    }
  }
  std::vector<Call> calls;
  for (const auto& [key, sum] : sums) {
    calls.push_back({static_cast<u32>(key >> 32), static_cast<u32>(key), sum.cost});
  }
  std::ranges::sort(calls, std::greater(),
                    [](const Call& call) { return std::tuple(call.cost, ~call.caller, ~call.callee); });
  return calls;
}

template <typename RowOfPlace>
std::vector<SpeRow> sum_spe_rows(const SpeProfile& spe, size_t row_count, const RowOfPlace& row_of_place) {
  constexpr u32 absent = ~u32{0};
  std::vector<u32> positions(row_count, absent);
  std::vector<std::tuple<u64, u64, u32>> order;  // latency, samples and index, all inverted
  for (const SpeCount& count : spe.counts) {
    const u32 index = row_of_place(count.place);
    if (positions[index] == absent) {
      positions[index] = order.size();
      order.emplace_back(~u64{0}, ~u64{0}, index);
    }
    std::get<0>(order[positions[index]]) -= count.sums.latency;
    std::get<1>(order[positions[index]]) -= count.sums.samples;
  }
  std::ranges::sort(order);
  std::vector<SpeRow> rows(order.size());
  for (u32 i = 0; i < rows.size(); ++i) {
    rows[i].index = std::get<2>(order[i]);
    positions[rows[i].index] = i;
  }
  for (const SpeCount& count : spe.counts) rows[positions[row_of_place(count.place)]].figures.add(count);
  return rows;
}

void sum_whole_run(SpeProfile& spe) {
  for (const SpeCount& count : spe.counts) {
    spe.whole.add(count);
    const recording::SpeOperation operation = count.outcome.operation();
    if (operation.is_sve()) spe.vector_lengths[*operation.vector_size()] += count.sums.samples;
  }
}

// A line of a header is in as many functions as it was inlined or instantiated in.
std::vector<u32> costliest_function_of_lines(const Analysis& analysis) {
  const CodeMap& code = analysis.code;
  std::vector<u64> samples(code.places.size());
  for (const EventProfile& profile : analysis.events) {
    for (const StackSet& set : profile.stack_sets) {
      for (const StackSet::Stack& stack : set.stacks) samples[set.places[stack.first]] += stack.cost.samples;
    }
  }
  absl::flat_hash_map<std::pair<u32, u32>, u64> sums;
  std::vector<u64> highest(code.lines.size());
  std::vector<u32> functions(code.lines.size());
  for (u32 place = 0; place < code.places.size(); ++place) {
    for (const Frame& frame : code.frames_of(place)) {
      if (frame.line == 0) continue;
      const u64 sum = sums[{frame.line, frame.function}] += samples[place];
      if (sum >= highest[frame.line]) {
        std::tie(highest[frame.line], functions[frame.line]) = std::pair(sum, frame.function);
      }
    }
  }
  return functions;
}

using Task = std::function<void()>;
using Frames = std::span<const Frame>;
using Rows = std::vector<u32>;

template <typename AddRows>
Task table_task(Analysis& analysis, std::vector<Row> EventProfile::*table, size_t row_count,
                AddRows add_rows) {
  return [&analysis, table, row_count, add_rows] {
    const Membership membership(analysis.code, row_count, add_rows);
    for (EventProfile& profile : analysis.events) profile.*table = sum_rows(profile, membership);
  };
}

void add_table_tasks(Analysis& analysis, std::vector<Task>& tasks) {
  const CodeMap& code = analysis.code;
  tasks.push_back(table_task(analysis, &EventProfile::functions, code.functions.size(),
                             [](Frames frames, Rows& rows) { rows.push_back(frames.back().function); }));
  tasks.push_back(table_task(analysis, &EventProfile::inlined_functions, code.functions.size(),
                             [](Frames frames, Rows& rows) {
                               for (const Frame& frame : frames.first(frames.size() - 1)) {
                                 rows.push_back(frame.function);
                               }
                             }));
  tasks.push_back(table_task(
      analysis, &EventProfile::modules, code.modules.size(),
      [&](Frames frames, Rows& rows) { rows.push_back(code.functions[frames.back().function].module); }));
  tasks.push_back(table_task(analysis, &EventProfile::source_files, code.source_files.size(),
                             [&](Frames frames, Rows& rows) {
                               for (const Frame& frame : frames) rows.push_back(code.lines[frame.line].file);
                             }));
  tasks.push_back(
      table_task(analysis, &EventProfile::lines, code.lines.size(), [](Frames frames, Rows& rows) {
        for (const Frame& frame : frames) rows.push_back(frame.line);
      }));
}

void add_spe_tasks(SpeProfile& spe, const CodeMap& code, std::vector<Task>& tasks) {
  tasks.emplace_back([&] { sum_whole_run(spe); });
  tasks.emplace_back([&] {
    const std::vector<u32> holders = holders_of_places(code);
    spe.functions = sum_spe_rows(spe, code.functions.size(), [&](u32 place) { return holders[place]; });
  });
  tasks.emplace_back([&] {
    spe.lines =
        sum_spe_rows(spe, code.lines.size(), [&](u32 place) { return code.frames_of(place)[0].line; });
  });
}

}  // namespace

void fill_tables(Analysis& analysis) {
  std::vector<Task> tasks;
  for (EventProfile& profile : analysis.events) {
    if (profile.has_stacks()) tasks.emplace_back([&] { profile.calls = sum_calls(profile, analysis.code); });
    if (profile.spe) add_spe_tasks(*profile.spe, analysis.code, tasks);
  }
  add_table_tasks(analysis, tasks);
  tasks.emplace_back([&] { analysis.function_of_line = costliest_function_of_lines(analysis); });
  parallel_for(tasks.size(), [&](size_t i) { tasks[i](); });
}

}  // namespace temper::analysis
