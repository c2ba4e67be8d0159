// The usual ext-TSP algorithm tries every way of splitting and merging chains, at each of its merges. Nearly
// all of the score is in fall-throughs, though, which a sort finds. So this builds a good order cheaply, and
// spends exact scoring only on the few changes that could improve it:
//
//   1. fuse blocks that can only follow each other into runs;
//   2. join runs into paths, heaviest fall-through first, rotating loops to fit;
//   3. put paths that jump to each other side by side;
//   4. exchange segments of the order while that raises the score.
#include "layout/ext_tsp.h"

#include <utility>

#include "layout/jump_graph.h"
#include "layout/paths.h"
#include "layout/segment_exchange.h"

namespace temper {
namespace {

using layout::Jump;
using layout::JumpGraph;
using layout::PathBuilder;
using layout::Paths;
using layout::Piece;

constexpr u32 kMostPathsInChain = 512;

Paths forced_runs(const JumpGraph& blocks) {
  std::vector<u32> ways_in(blocks.pieces.size());
  for (const Jump& jump : blocks.jumps) ways_in[jump.to] += jump.count > 0 ? 1 : 0;
  PathBuilder builder(blocks.pieces);
  for (const Jump& jump : blocks.jumps) {
    if (jump.count > 0 && !jump.conditional && ways_in[jump.to] == 1) builder.try_join(jump);
  }
  return builder.finish();
}

// The graph of runs, with its jumps best first. A jump that was never seen is kept only where the compiler
// had it fall through between blocks that both ran: a sampled profile has many of those.
JumpGraph graph_of_runs(const JumpGraph& blocks, const Paths& runs) {
  JumpGraph graph{.pieces = runs.totals};
  graph.jumps.reserve(blocks.jumps.size());
  for (const Jump& jump : blocks.jumps) {
    const u32 from = runs.path_of[jump.from];
    const u32 to = runs.path_of[jump.to];
    const bool is_plausible = jump.to == jump.from + 1 && runs.heads[to] == jump.to &&
                              blocks.pieces[jump.from].count > 0 && blocks.pieces[jump.to].count > 0;
    if (from != to && (jump.count > 0 || is_plausible)) {
      graph.jumps.push_back({from, to, jump.count, jump.conditional});
    }
  }
  std::ranges::sort(graph.jumps, [](const Jump& a, const Jump& b) {
    const double a_score = a.fall_through_score();
    const double b_score = b.fall_through_score();
    if (a_score != b_score) return a_score > b_score;
    // Unsigned, so that jumps which already fall through come first, and backward ones last.
    return std::pair(a.to - a.from, a.from) < std::pair(b.to - b.from, b.from);
  });
  return graph;
}

Paths heaviest_paths(const JumpGraph& graph) {
  PathBuilder builder(graph.pieces);
  for (const Jump& jump : graph.jumps) builder.try_join(jump);
  return builder.finish();
}

class ShortJumps final : public layout::MergeObjective {
 public:
  double closeness(i64 displacement) const override { return layout::short_jump_worth(displacement); }
  double gain(double earned, const Piece& /*one*/, const Piece& /*other*/) const override { return earned; }
};

std::vector<u32> arrange_paths(const JumpGraph& graph, const Paths& paths) {
  std::vector<layout::Arc> arcs;
  arcs.reserve(graph.jumps.size());
  for (const Jump& jump : graph.jumps) {
    const u32 from = paths.path_of[jump.from];
    const u32 to = paths.path_of[jump.to];
    if (from == to) continue;
    arcs.push_back({from, to, paths.offset_of[jump.from] + graph.pieces[jump.from].size,
                    paths.offset_of[jump.to], jump.count});
  }
  return merge_chains(paths.totals, arcs, ShortJumps(),
                      {.pieces_in_chain = kMostPathsInChain, .keep_first = true});
}

}  // namespace

std::vector<u32> order_blocks(const WeightedGraph& graph) {
  const JumpGraph blocks = layout::jump_graph_of(graph);
  const Paths runs = forced_runs(blocks);
  const JumpGraph run_graph = graph_of_runs(blocks, runs);
  const Paths paths = heaviest_paths(run_graph);
  std::vector<u32> order = paths.pieces_in(arrange_paths(run_graph, paths));
  exchange_segments(run_graph, order);
  return runs.pieces_in(order);
}

double ext_tsp_score(const WeightedGraph& graph, std::span<const u32> order) {
  const JumpGraph blocks = layout::jump_graph_of(graph);
  std::vector<u64> starts(blocks.pieces.size());
  u64 address = 0;
  for (const u32 block : order) {
    starts[block] = address;
    address += blocks.pieces[block].size;
  }
  double score = 0;
  for (const Jump& jump : blocks.jumps) {
    score +=
        jump.score(static_cast<i64>(starts[jump.to] - starts[jump.from] - blocks.pieces[jump.from].size));
  }
  return score;
}

}  // namespace temper
