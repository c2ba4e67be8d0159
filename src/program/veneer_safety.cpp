#include "program/veneer_safety.h"

#include <algorithm>

#include "program/liveness.h"

namespace temper {
namespace {

// Assembly routines can have a convention of their own.
bool reads_veneer_registers_first(const Program& program, u64 address) {
  const FunctionId id = program.functions().containing(address);
  if (id == no_id || !program.functions()[id].shares_flags) return false;
  RegisterSet untouched = program.isa().conventions().veneer_registers;
  while (untouched != 0 && address < program.functions()[id].end()) {
    const Instruction instruction = program.instruction_at(address);
    if (instruction.size == 0) return true;
    const Operation operation = program.isa().operation(program.code_at(address), instruction);
    if ((operation.reads & untouched) != 0) return true;
    untouched &= ~operation.writes;
    address = instruction.end();
  }
  return false;
}

}  // namespace

bool tolerates_veneers(const Program& program, const Graph& graph) {
  const auto is_unsafe_call = [&](const Instruction& instruction) {
    return instruction.flow == Flow::Call && reads_veneer_registers_first(program, instruction.target);
  };
  if (reads_veneer_registers_first(program, graph.blocks[graph.entry].address) ||
      std::ranges::any_of(graph.instructions, is_unsafe_call)) {
    return false;
  }
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (!graph.blocks[id].is_reachable || graph.last(id).is_call()) continue;
    for (const Edge& edge : graph.edges_of(id)) {
      if (edge.to != no_id) continue;
      if (enters_other_code_midway(program, edge) || reads_veneer_registers_first(program, edge.address))
        return false;
    }
  }
  return true;
}

}  // namespace temper
