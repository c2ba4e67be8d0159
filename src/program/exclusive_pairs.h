#pragma once

#include <optional>

#include "program/graph.h"

namespace temper {

// An exclusive store fails if memory is touched, or much code runs, after its load; a loop that retries it
// would then never end.
struct ExclusivePair {
  InstructionId load;
  InstructionId store;
};

// Nothing, if some store does not follow its load in a straight line.
std::optional<std::vector<ExclusivePair>> find_exclusive_pairs(std::span<const Instruction> instructions);

// Marks the blocks that start inside a pair. Returns false if one can be entered from elsewhere.
bool join_exclusive_blocks(Graph& graph, std::span<const ExclusivePair> pairs);

}  // namespace temper
