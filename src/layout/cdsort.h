#pragma once

#include <vector>

#include "layout/weighted_graph.h"

namespace temper {

// Cache-directed sort: an order of functions that keeps frequent calls short and packs the busiest bytes
// into the fewest pages. Functions that never ran come last, and ties keep the input order.
std::vector<u32> order_functions(const WeightedGraph& graph);

}  // namespace temper
