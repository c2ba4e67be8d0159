#include "layout/jump_graph.h"

namespace temper::layout {

JumpGraph jump_graph_of(const WeightedGraph& graph) {
  const Groups edges_from(graph.nodes.size(), [&](const auto& add) {
    for (u32 id = 0; id < graph.edges.size(); ++id) add(graph.edges[id].from, id);
  });
  JumpGraph result{.pieces = pieces_of(graph)};
  std::vector<Jump>& jumps = result.jumps;
  jumps.reserve(graph.edges.size());
  std::vector<u32> after_latest_jump_to(graph.nodes.size());
  for (u32 from = 0; from < graph.nodes.size(); ++from) {
    const size_t first = jumps.size();
    for (const u32 id : edges_from[from]) {
      const WeightedEdge& edge = graph.edges[id];
      u32& after = after_latest_jump_to[edge.to];
      if (after <= first) {
        jumps.push_back({.from = from, .to = edge.to, .count = 0, .conditional = true});
        after = jumps.size();
      }
      jumps[after - 1].count += static_cast<double>(edge.count);
    }
    if (jumps.size() == first + 1) jumps.back().conditional = false;
  }
  return result;
}

}  // namespace temper::layout
