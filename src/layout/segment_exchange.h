#pragma once

#include <vector>

#include "layout/jump_graph.h"

namespace temper::layout {

// Raises the score of `order` by local search, in time linear in the graph, whose jumps are sorted best
// first. The first piece and the pieces at the end that never ran stay in place.
void exchange_segments(const JumpGraph& graph, std::vector<u32>& order);

}  // namespace temper::layout
