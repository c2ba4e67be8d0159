#pragma once

#include "program/graph.h"

namespace temper {

// What a block does to a set of registers or flags.
struct BlockEffect {
  u32 reads = 0;  // before writing them, or by leaving the function
  u32 writes = 0;

  // Instructions are added last first.
  void prepend(u32 read, u32 written) {
    reads = (reads & ~written) | read;
    writes |= written;
  }
};

// The set that is live at the start of each block.
std::vector<u32> solve_liveness(const Graph& graph, std::span<const BlockEffect> effects);

// Whether an edge leaves for a place at which the ABI does not say what is live. Running off the end is not
// such an edge: that is how compilers end a path that cannot happen.
bool enters_other_code_midway(const Program& program, const Edge& edge);

// The union of `live_in` over the block's successors.
u32 live_after(const Graph& graph, std::span<const u32> live_in, BlockId id);

}  // namespace temper
