#include "program/veneer_safety.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "program/liveness.h"

namespace temper {
namespace {

// Assembly routines can have a convention of their own. Follows jumps and branches, as far as any call.
bool reads_veneer_registers_first(const Program& program, u64 start) {
  const auto may_read = [&](u64 address) {
    const FunctionId id = program.functions().containing(address);
    return id != no_id && program.functions()[id].shares_flags;
  };
  if (!may_read(start)) return false;
  using Path = std::pair<u64, RegisterSet>;  // with the registers that have not been written on it
  std::vector<Path> pending{{start, program.isa().conventions().veneer_registers}};
  absl::flat_hash_set<Path> seen;
  while (!pending.empty()) {
    auto [address, untouched] = pending.back();
    pending.pop_back();
    if (untouched == 0 || !may_read(address) || !seen.insert({address, untouched}).second) continue;
    const Instruction instruction = program.instruction_at(address);
    if (instruction.size == 0) return true;
    const Operation operation = program.isa().operation(program.elf().bytes_from(address), instruction);
    if ((operation.reads & untouched) != 0) return true;
    untouched &= ~operation.writes;
    if (instruction.is_call()) continue;
    if (instruction.is_direct()) pending.emplace_back(instruction.target, untouched);
    if (instruction.may_continue()) pending.emplace_back(instruction.end(), untouched);
  }
  return false;
}

bool writes_veneer_registers(const Program& program, const Graph& graph) {
  return std::ranges::any_of(graph.instructions, [&](const Instruction& instruction) {
    const Operation operation = program.isa().operation(program.code_at(instruction.address), instruction);
    return (operation.writes & program.isa().conventions().veneer_registers) != 0;
  });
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
  bool leaves_midway = false;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (!graph.blocks[id].is_reachable || graph.last(id).is_call()) continue;
    // A handler that steps over a trap may come back to the old code.
    leaves_midway |= graph.last(id).flow == Flow::Trap && graph.block_at(graph.last(id).end()) != no_id;
    for (const Edge& edge : graph.edges_of(id)) {
      if (edge.to == no_id && reads_veneer_registers_first(program, edge.address)) return false;
      leaves_midway |= enters_other_code_midway(program, edge);
    }
  }
  return !leaves_midway || !writes_veneer_registers(program, graph);
}

}  // namespace temper
