#pragma once

#include <span>
#include <vector>

#include "layout/weighted_graph.h"

namespace temper {

// An order of a function's blocks with a high ext_tsp_score. Node 0 comes first, nodes that never ran come
// last, and ties keep the input order. Give edges that never ran too: they make a jump conditional.
std::vector<u32> order_blocks(const WeightedGraph& graph);

// The ext-TSP measure of Newell and Pupyrev, for a permutation of the nodes: an edge earns its count if it
// falls through, and up to a tenth of that if it is a short jump.
double ext_tsp_score(const WeightedGraph& graph, std::span<const u32> order);

}  // namespace temper
