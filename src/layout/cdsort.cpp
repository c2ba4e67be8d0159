// The model is that of Pupyrev's cache-directed sort. A call is worth more the shorter it is, and the
// instruction cache is a few pages that hold whatever ran last, so that diluting busy code with idle code
// costs misses.
#include "layout/cdsort.h"

#include <cmath>

#include "layout/chain_merger.h"

namespace temper {
namespace {

using layout::Arc;
using layout::Piece;

constexpr double kPageSize = 2048;
constexpr int kCachePagesLog2 = 4;
constexpr double kMissWeight = 0.25;
constexpr u32 kLongestChain = 128;

class CacheObjective final : public layout::MergeObjective {
 public:
  explicit CacheObjective(const Piece& all) : all_(all), unmerged_(decay(static_cast<double>(all.size))) {}

  double closeness(i64 displacement) const override {
    return decay(std::abs(static_cast<double>(displacement))) - unmerged_;
  }

  // By the byte, so that small functions join their neighbours before large ones come between.
  double gain(double earned, const Piece& one, const Piece& other) const override {
    const double misses_saved = misses(one) + misses(other) - misses(one + other);
    return (earned + kMissWeight * misses_saved) / static_cast<double>(std::min(one.size, other.size));
  }

 private:
  static double decay(double distance) { return 1 / std::sqrt(std::sqrt(std::max(distance, 0.1))); }

  // A page of `chain` misses if none of the last 2^kCachePagesLog2 samples fell in it.
  double misses(const Piece& chain) const {
    double chance = std::max(0.0, 1 - chain.density() * kPageSize / all_.count);
    for (int i = 0; i < kCachePagesLog2; ++i) chance *= chance;
    return chain.count * chance;
  }

  Piece all_;
  double unmerged_;  // what a call earns when its ends may lie anywhere
};

}  // namespace

std::vector<u32> order_functions(const WeightedGraph& graph) {
  WeightedGraph calls{.nodes = graph.nodes};
  std::vector<Arc> arcs;
  for (const WeightedEdge& edge : graph.edges) {
    if (edge.count == 0 || edge.from == edge.to) continue;
    calls.edges.push_back(edge);
    const u64 offset = std::min(edge.offset, graph.nodes[edge.from].size);
    arcs.push_back({edge.from, edge.to, offset, 0, static_cast<double>(edge.count)});
  }
  const std::vector<Piece> functions = layout::pieces_of(calls);
  Piece all{.count = 1};
  for (size_t id = 0; id < functions.size(); ++id) {
    if (functions[id].count > 0) {
      all = all + Piece{functions[id].size, static_cast<double>(graph.nodes[id].count)};
    }
  }
  return merge_chains(functions, arcs, CacheObjective(all),
                      {.pieces_in_chain = kLongestChain, .keep_first = false});
}

}  // namespace temper
