#include "program/liveness.h"

#include "program/cold_parts.h"

namespace temper {

bool enters_other_code_midway(const Program& program, const Edge& edge) {
  if (edge.to != no_id || edge.kind == Edge::Kind::FallThrough) return false;
  const FunctionId id = program.functions().starting_at(edge.address);
  return id == no_id ? program.plt_stub_at(edge.address) == nullptr : !starts_like_a_function(program, id);
}

u32 live_after(const Graph& graph, std::span<const u32> live_in, BlockId id) {
  u32 live = 0;
  for (const Edge& edge : graph.edges_of(id)) {
    if (edge.to != no_id) live |= live_in[edge.to];
  }
  return live;
}

std::vector<u32> solve_liveness(const Graph& graph, std::span<const BlockEffect> effects) {
  std::vector<u32> live_in(graph.blocks.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (BlockId id = graph.blocks.size(); id-- > 0;) {
      const u32 live = effects[id].reads | (live_after(graph, live_in, id) & ~effects[id].writes);
      changed |= std::exchange(live_in[id], live) != live;
    }
  }
  return live_in;
}

}  // namespace temper
