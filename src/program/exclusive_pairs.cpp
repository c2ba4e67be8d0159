#include "program/exclusive_pairs.h"

namespace temper {

std::optional<std::vector<ExclusivePair>> find_exclusive_pairs(std::span<const Instruction> instructions) {
  std::vector<ExclusivePair> pairs;
  InstructionId load = no_id;
  for (InstructionId id = 0; id < instructions.size(); ++id) {
    const Instruction& instruction = instructions[id];
    if (instruction.closes_exclusive) {
      if (load == no_id) return std::nullopt;
      pairs.push_back({std::exchange(load, no_id), id});
    }
    const bool is_plain = instruction.flow == Flow::Next || instruction.flow == Flow::Branch;
    if (!is_plain || instruction.use == Use::Access) load = no_id;
    if (instruction.opens_exclusive) load = id;
  }
  return pairs;
}

bool join_exclusive_blocks(Graph& graph, std::span<const ExclusivePair> pairs) {
  bool is_closed = true;
  for (const ExclusivePair& pair : pairs) {
    const BlockId first = graph.block_containing(graph.instructions[pair.load].address);
    const BlockId last = graph.block_containing(graph.instructions[pair.store].address);
    for (BlockId id = first + 1; id <= last; ++id) {
      graph.blocks[id].is_inside_exclusive_pair = true;
      is_closed &= !graph.blocks[id].is_target;
    }
  }
  return is_closed;
}

}  // namespace temper
