#include "program/register_liveness.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/error.h"
#include "program/liveness.h"

namespace temper {
namespace {

constexpr int deepest_callee = 3;

RegisterSet certain_writes(const Operation& operation) {
  return operation.writes & ~operation.doubtful_writes;
}

class CallEffects {
 public:
  explicit CallEffects(const Program& program)
      : program_(program), conventions_(program.isa().conventions()) {}

  // Registers in which no caller can keep a value across this call or tail call.
  RegisterSet destroyed_by(const Instruction& transfer, int depth = 0) {
    const RegisterSet by_abi = ~conventions_.preserved;
    // A TLS descriptor's function keeps all registers but its result.
    if (transfer.flow == Flow::IndirectCall) return program_.data().has_tls_descriptors ? 0 : by_abi;
    if (transfer.flow != Flow::Call && transfer.flow != Flow::Jump) return 0;
    if (program_.plt_stub_at(transfer.target) != nullptr) return by_abi;
    const FunctionId callee = program_.functions().starting_at(transfer.target);
    if (callee == no_id || depth == deepest_callee) return 0;
    if (const auto [known, is_new] = destroyed_.try_emplace(callee, 0); !is_new) return known->second;
    const RegisterSet destroyed = destroyed_in(program_.functions()[callee], depth + 1) & by_abi;
    return destroyed_[callee] = destroyed;
  }

 private:
  // False for conventions such as preserve_most, which restore what they write.
  bool saves_only_what_the_abi_asks(const Function& function) const {
    if (function.fde == no_id || function.obstacle != Obstacle::None) return false;
    const Fde& fde = program_.eh_frame().fdes[function.fde];
    std::vector<UnwindRow> rows;
    try {
      append_unwind_rows(program_.eh_frame().cies[fde.cie], fde, rows);
    } catch (const Malformed&) {
      return false;
    }
    return std::ranges::none_of(rows, [&](const UnwindRow& row) {
      return std::ranges::any_of(row.state.registers, [&](const RegisterRule& rule) {
        return rule.number < register_count && (set_of(rule.number) & conventions_.dwarf_destroyed) != 0;
      });
    });
  }

  RegisterSet destroyed_in(const Function& function, int depth) {
    if (!saves_only_what_the_abi_asks(function)) return 0;
    std::vector<Instruction> instructions;
    program_.isa().decode(program_.elf().bytes_from(function.address).first(function.size), function.address,
                          instructions);
    RegisterSet destroyed = 0;
    const auto is_complete = [&] { return (destroyed | conventions_.preserved) == ~RegisterSet{0}; };
    for (size_t i = 0; i < instructions.size() && !is_complete(); ++i) {
      destroyed |= destroyed_by(instructions[i], depth);
    }
    for (size_t i = 0; i < instructions.size() && !is_complete(); ++i) {
      destroyed |= certain_writes(
          program_.isa().operation(program_.code_at(instructions[i].address), instructions[i]));
    }
    return destroyed;
  }

  const Program& program_;
  const Conventions& conventions_;
  absl::flat_hash_map<FunctionId, RegisterSet> destroyed_;
};

}  // namespace

std::vector<RegisterSet> find_live_registers(const Program& program, const Graph& graph,
                                             Operations& operations) {
  const Conventions& conventions = program.isa().conventions();
  CallEffects calls(program);
  RegisterSet destroyed = conventions.veneer_registers;
  for (InstructionId id = 0; id < graph.instructions.size(); ++id) {
    destroyed |= certain_writes(operations[id]) | calls.destroyed_by(graph.instructions[id]);
  }
  const RegisterSet kept_for_caller = conventions.preserved | ~destroyed;
  const RegisterSet used_by_tail_call = kept_for_caller | conventions.arguments;

  std::vector<BlockEffect> effects(graph.blocks.size());
  for (BlockId block = 0; block < effects.size(); ++block) {
    const Instruction& last = graph.last(block);
    BlockEffect& effect = effects[block];
    if (last.flow == Flow::Return) {
      effect.reads = kept_for_caller | conventions.results;
    } else if (last.is_call()) {
      effect.prepend(conventions.arguments, calls.destroyed_by(last));
    } else if (last.flow == Flow::IndirectJump && graph.dispatch_of(block) == nullptr) {
      effect.reads = used_by_tail_call;
    } else {
      for (const Edge& edge : graph.edges_of(block)) {
        if (edge.to != no_id) continue;
        effect.reads |= enters_other_code_midway(program, edge) ? ~RegisterSet{0} : used_by_tail_call;
      }
    }
    for (InstructionId id = graph.last_id(block) + 1; id-- > graph.blocks[block].first_instruction;) {
      effect.prepend(operations[id].reads, operations[id].writes);
    }
  }
  return solve_liveness(graph, effects);
}

}  // namespace temper
