#include "rewrite/optimize.h"

#include <algorithm>
#include <random>

#include "base/error.h"
#include "layout/cdsort.h"
#include "profile/load.h"
#include "rewrite/copy_all.h"
#include "rewrite/linker.h"
#include "rewrite/refusals.h"

namespace temper {
namespace {

struct Call {
  FunctionId callee;
  u32 offset;  // roughly, in the hot fragment
  u64 count;
};

struct OptimizedFunction {
  FunctionCopy copy;
  Obstacle obstacle = Obstacle::None;
  u64 executions = 0;
  u64 samples = 0;
  u64 instructions = 0;
  std::vector<Call> calls;
  DynoStats before;
  DynoStats after;
};

u64 executed_instructions(const Graph& graph, const GraphCounts& counts) {
  u64 sum = 0;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    u64 product = 0;
    const bool overflows =
        __builtin_mul_overflow(counts.blocks[id], graph.blocks[id].instruction_count, &product);
    sum = add_counts(sum, overflows ? ~u64{0} : product);
  }
  return sum;
}

std::vector<Call> list_calls(const Program& program, const Graph& graph, const GraphCounts& counts,
                             const Arrangement& arrangement) {
  std::vector<Call> calls;
  std::vector<u32> end_of(graph.blocks.size());
  const auto add = [&](BlockId block, u64 target, u64 count) {
    const FunctionId callee = program.functions().owner_of(target);
    if (callee != no_id && count != 0) calls.push_back({callee, end_of[block], count});
  };
  u32 offset = 0;
  for (const PlacedBlock& block : arrangement.placed[Hot]) {
    end_of[block.id] = offset += graph.last(block.id).end() - graph.blocks[block.id].address;
    for (const Edge& edge : graph.edges_of(block.id)) {
      const Destination destination = arrangement.destination(edge);
      if (destination.block == no_id) add(block.id, destination.address, counts.edges[graph.id_of(edge)]);
    }
  }
  for (const GraphCounts::Call& call : counts.calls) add(call.block, call.target, call.count);
  return calls;
}

OptimizedFunction optimize_function(const Program& program, const Graph& graph, const GraphCounts& counts,
                                    bool wants_dyno_stats) {
  OptimizedFunction result{.obstacle = graph.obstacle,
                           .executions = counts.executions,
                           .samples = counts.samples,
                           .instructions = executed_instructions(graph, counts)};
  if (wants_dyno_stats) result.before = result.after = DynoStats::of_original(program, graph, counts);
  if (graph.obstacle != Obstacle::None) return result;
  const Arrangement arrangement = arrange_by_profile(program, graph, counts);
  result.copy = copy_function(program, graph, arrangement, nullptr);
  result.calls = list_calls(program, graph, counts, arrangement);
  if (wants_dyno_stats) result.after = DynoStats::of_copy(program, graph, counts, arrangement);
  return result;
}

std::vector<FunctionCopy> in_call_order(const Program& program, std::span<OptimizedFunction> functions) {
  WeightedGraph call_graph;
  std::vector<u32> node_of(program.functions().size(), no_id);
  for (const OptimizedFunction& function : functions) {
    node_of[function.copy.function] = call_graph.nodes.size();
    call_graph.nodes.push_back({static_cast<u32>(function.copy.chunks[Hot].bytes.size()),
                                std::max(function.executions, function.samples)});
  }
  for (u32 caller = 0; caller < functions.size(); ++caller) {
    for (const Call& call : functions[caller].calls) {
      if (node_of[call.callee] == no_id) continue;
      call_graph.edges.push_back(
          {caller, node_of[call.callee], call.count, std::min(call.offset, call_graph.nodes[caller].size)});
    }
  }
  std::vector<FunctionCopy> copies;
  copies.reserve(functions.size());
  for (const u32 node : order_functions(call_graph)) copies.push_back(std::move(functions[node].copy));
  return copies;
}

std::vector<FunctionCopy> copy_by_profile(const Program& program, const OptimizeRequest& request,
                                          RewriteSummary& summary) {
  const Profile profile = load_profiles(program, request.profiles, request.pids);
  const ProfiledFunctions profiled(program, profile, describe_profiles(request.profiles));
  summary.timer.finished("read the profile");

  std::vector<OptimizedFunction> functions(profiled.ids().size());
  profiled.for_each([&](size_t index, const Graph& graph, const GraphCounts& counts) {
    functions[index] = optimize_function(program, graph, counts, request.wants_dyno_stats);
  });
  summary.timer.finished("lay out and copy functions");

  if (request.wants_dyno_stats) summary.before_and_after.emplace();
  for (size_t index = 0; index < functions.size(); ++index) {
    const OptimizedFunction& function = functions[index];
    summary.instructions = add_counts(summary.instructions, function.instructions);
    if (function.obstacle == Obstacle::None) {
      summary.moved_instructions = add_counts(summary.moved_instructions, function.instructions);
    } else {
      summary.left_in_place.push_back({program.display_name(profiled.ids()[index]), function.obstacle,
                                       function.executions, function.instructions});
    }
    if (!request.wants_dyno_stats) continue;
    summary.before_and_after->first.add(function.before);
    summary.before_and_after->second.add(function.after);
  }
  std::ranges::stable_sort(summary.left_in_place, std::greater(),
                           [](const auto& left) { return std::pair(left.instructions, left.calls); });
  std::erase_if(functions,
                [](const OptimizedFunction& function) { return function.obstacle != Obstacle::None; });
  std::vector<FunctionCopy> copies = in_call_order(program, functions);
  summary.timer.finished("order functions");
  return copies;
}

std::vector<FunctionCopy> copy_at_random(const Program& program, u64 seed, RewriteSummary& summary) {
  std::vector<FunctionCopy> copies = copy_all(program, summary, [&](const Graph& graph) {
    return copy_function(program, graph, arrange_at_random(program, graph, seed), nullptr);
  });
  std::ranges::shuffle(copies, std::mt19937_64(seed));
  summary.timer.finished("lay out and copy functions");
  return copies;
}

void write_optimized(const Program& program, const OptimizeRequest& request, RewriteSummary& summary) {
  const std::vector<FunctionCopy> copies = request.shuffle_seed
                                               ? copy_at_random(program, *request.shuffle_seed, summary)
                                               : copy_by_profile(program, request, summary);
  summarize_copies(program, copies, summary);
  Linker linker(program, copies, nullptr);
  linker.link();
  summary.timer.finished("link");
  linker.output().write(request.output);
  summary.timer.finished("write");
}

}  // namespace

RewriteSummary optimize(const OptimizeRequest& request) {
  RewriteSummary summary;
  check_output_path(request.output, {&request.binary, 1});
  check_output_path(request.output, files_of_profiles(request.profiles));
  return reading(request.binary, damaged_elf_remedy, [&] {
    Program program(request.binary);
    refuse_unsafe_file(program);
    summary.timer.finished("scan the program");
    rewrite_within_reach(program, summary, [&] { write_optimized(program, request, summary); });
    return summary;
  });
}

}  // namespace temper
