#pragma once

#include <vector>

#include "base/bytes.h"

namespace temper {

// A block or a function. A size of 0 is taken as 1, so that no two nodes share an address.
struct WeightedNode {
  u32 size;
  u64 count;
};

// A jump or a call. Edges may repeat, be self-loops or have a count of 0.
struct WeightedEdge {
  u32 from;
  u32 to;
  u64 count;
  u32 offset = 0;  // of the call within `from`, for function order
};

struct WeightedGraph {
  std::vector<WeightedNode> nodes;
  std::vector<WeightedEdge> edges;
};

}  // namespace temper
