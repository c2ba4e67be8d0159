#include "program/jump_tables.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "program/liveness.h"
#include "program/register_liveness.h"

namespace temper {
namespace {

// The entry of a case that cannot happen may point at the end of the code.
bool is_plausible(const Program& program, const Graph& graph, u64 target) {
  return graph.instruction_at(target) != no_id || std::ranges::any_of(graph.parts, [&](FunctionId id) {
           return program.functions()[id].end() == target;
         });
}

// Almost any byte is a plausible entry of a narrow table, so a run of them says little.
constexpr u64 most_doubtful_narrow_entries = 256;
// Adjacent tables of pointers are each copied with their neighbours, which would grow as the square.
constexpr u64 most_private_entries = 1 << 18;
constexpr int longest_bounds_check = 12;

// A program's own table of labels can have empty entries, or other fields between them.
constexpr u64 widest_gap_between_pointers = 0x10000;
constexpr u64 widest_gap_between_distances = 64;

void extend_over_pointers(const Program& program, const Graph& graph, const Section& section,
                          JumpTable& table) {
  std::vector<u64> slots;
  for (const FunctionId id : graph.parts) {
    const Function& part = program.functions()[id];
    for (const Reference& reference : program.references_into(part.address, part.end())) {
      const u64 slot = reference.from;
      const bool is_covered = slot >= table.copy_start && slot < table.copy_end;
      if (!is_covered && section.contains(slot) && (slot - table.address) % table.entry_size == 0) {
        slots.push_back(slot);
      }
    }
  }
  std::ranges::sort(slots);
  for (const u64 slot : slots) {
    if (slot - table.copy_end <= widest_gap_between_pointers) table.copy_end = slot + table.entry_size;
  }
  for (const u64 slot : std::views::reverse(slots)) {
    if (table.copy_start - slot <= widest_gap_between_pointers) table.copy_start = slot;
  }
}

void extend_over_gaps(const Program& program, const Graph& graph, const Section& section, JumpTable& table) {
  if (table.entry_size == sizeof(u64)) return extend_over_pointers(program, graph, section, table);
  // A compiler's table has no gaps.
  if (table.base == table.address) return;
  for (u64 slot = table.copy_end;
       section.contains(slot) && slot - table.copy_end <= widest_gap_between_distances;
       slot += table.entry_size) {
    if (is_plausible(program, graph, table.target_at(program, slot))) {
      table.copy_end = slot + table.entry_size;
    }
  }
}

// The one instruction from which control comes to `id`, or no_id.
InstructionId sole_predecessor(const Graph& graph, InstructionId id) {
  const BlockId block = graph.block_at(graph.instructions[id].address);
  if (block == no_id || !graph.blocks[block].is_target) return id - 1;
  InstructionId found = no_id;
  for (BlockId source = 0; source < graph.blocks.size(); ++source) {
    if (std::ranges::count(graph.edges_of(source), block, &Edge::to) == 0) continue;
    if (std::exchange(found, graph.last_id(source)) != no_id) return no_id;
  }
  return found;
}

class RedirectionPlanner {
 public:
  RedirectionPlanner(const Program& program, const Graph& graph, Operations& operations)
      : program_(program),
        graph_(graph),
        operations_(operations),
        conventions_(program.isa().conventions()) {}

  void plan(Dispatch& dispatch) {
    if (conventions_.has_compact_tables) return plan_look_up(dispatch);
    const JumpTable& table = dispatch.table;
    const bool holds_pointers = table.entry_size == sizeof(u64);
    const bool needs_anchor = holds_pointers && program_.elf().is_position_independent();
    if (!needs_anchor) dispatch.anchor = no_register;
    // Only a compiler makes distances from the table itself, and it uses them for nothing else.
    if ((!holds_pointers && table.base == table.address) ||
        (dispatch.load == dispatch.jump && !needs_anchor)) {
      dispatch.is_redirected = true;
      return;
    }
    const BlockId block = graph_.block_containing(graph_.instructions[dispatch.jump].address);
    if (dispatch.load < graph_.blocks[block].first_instruction || dispatch.load > dispatch.jump) return;
    if (needs_anchor && (dispatch.anchor == no_register || has_imported_entry(table))) return;
    const RegisterSet live = live_after(graph_, live_in(), block);
    const Register loaded = operations_[dispatch.load].data;
    if (loaded != no_register && loaded != dispatch.anchor && only_reaches_jump(dispatch, live)) {
      dispatch.is_redirected = true;
    } else if (holds_pointers) {
      dispatch.scratch = find_scratch(dispatch, live);
      dispatch.is_redirected = dispatch.scratch != no_register;
    }
  }

 private:
  void plan_look_up(Dispatch& dispatch) {
    const Operation& load = operations_[dispatch.load];
    const BlockId block = graph_.block_containing(graph_.instructions[dispatch.jump].address);
    const InstructionId first = graph_.blocks[block].first_instruction;
    if (dispatch.load < first || dispatch.load > dispatch.jump || load.base != dispatch.anchor ||
        load.index == no_register || load.scale != load.width || has_imported_entry(dispatch.table)) {
      return;
    }
    // Outside the graph, live registers and landing markers are unknown. Scaled entries never really lead
    // there.
    if (dispatch.table.unit == 1 && std::ranges::count(graph_.edges_of(block), no_id, &Edge::to) != 0) return;
    RegisterSet needed = live_after(graph_, live_in(), block) & ~temporaries_of(dispatch);
    RegisterSet busy = needed;  // somewhere between the load and the jump
    RegisterSet candidates = conventions_.scratch;
    RegisterSet feeding = operations_[dispatch.jump].reads;
    for (InstructionId id = dispatch.jump; id-- > dispatch.load;) {
      const Operation& operation = operations_[id];
      if (drop_if_needless(dispatch, id, needed, feeding)) {
        candidates |= operation.writes;
      } else {
        busy |= operation.reads | operation.writes;
      }
    }
    // The index's register suits the result, since it cannot be the helper.
    const RegisterSet results = candidates & ~busy;
    const Register result = (results & set_of(load.index)) != 0 ? load.index : pick(results);
    const Register helper = pick(candidates & ~needed & ~set_of(load.index) & ~set_of(result));
    if (result == no_register || helper == no_register) return dispatch.replaced.clear();
    needed |= set_of(load.index);
    feeding &= ~set_of(load.index);
    for (InstructionId id = dispatch.load; id-- > first;) drop_if_needless(dispatch, id, needed, feeding);
    dispatch.scratch = result;
    dispatch.helper = helper;
    dispatch.is_redirected = true;
  }

  static Register pick(RegisterSet set) { return set == 0 ? no_register : std::countr_zero(set); }

  // GCC's dispatch is four instructions in a row, with its base just after them, and leaves nothing of use.
  RegisterSet temporaries_of(const Dispatch& dispatch) {
    if (dispatch.load + 3 != dispatch.jump || dispatch.table.unit == 1 ||
        dispatch.table.base != graph_.instructions[dispatch.jump].end() ||
        graph_.instructions[dispatch.load + 1].use != Use::Address) {
      return 0;
    }
    return operations_[dispatch.load].writes | operations_[dispatch.load + 1].writes;
  }

  // Steps `needed` back over the instruction, unless all it does is feed the old jump.
  bool drop_if_needless(Dispatch& dispatch, InstructionId id, RegisterSet& needed, RegisterSet& feeding) {
    const Operation& operation = operations_[id];
    const bool is_pure = id == dispatch.load || operation.kind == Operation::Kind::Compute ||
                         operation.kind == Operation::Kind::SignExtend;
    // The unwinder reads these unseen.
    const RegisterSet frame = set_of(conventions_.stack_pointer) | set_of(conventions_.frame_pointer);
    const bool is_needless =
        is_pure && (operation.writes & feeding) != 0 && (operation.writes & (needed | frame)) == 0;
    feeding = (feeding & ~operation.writes) | (is_needless ? operation.reads : 0);
    if (is_needless) dispatch.replaced.push_back(id);
    if (!is_needless) needed = (needed & ~operation.writes) | operation.reads;
    return is_needless;
  }

  bool has_imported_entry(const JumpTable& table) const {
    for (u64 slot = table.copy_start; slot < table.copy_end; slot += table.entry_size) {
      if (program_.data().imports.contains(slot)) return true;
    }
    return false;
  }

  bool only_reaches_jump(const Dispatch& dispatch, RegisterSet live) {
    RegisterSet holders = set_of(operations_[dispatch.load].data);
    for (InstructionId id = dispatch.load + 1; id < dispatch.jump; ++id) {
      const Operation& operation = operations_[id];
      const bool uses = (operation.reads & holders) != 0;
      if (uses && operation.kind != Operation::Kind::Compute &&
          operation.kind != Operation::Kind::SignExtend) {
        return false;
      }
      holders = (holders & ~operation.writes) | (uses ? operation.writes : 0);
    }
    return (holders & live) == 0;
  }

  Register find_scratch(const Dispatch& dispatch, RegisterSet live) {
    RegisterSet candidates = conventions_.scratch;
    RegisterSet busy = live | set_of(dispatch.anchor);
    if (dispatch.load == dispatch.jump) {
      candidates |= set_of(operations_[dispatch.load].index) & ~conventions_.preserved;
    }
    for (InstructionId id = dispatch.load; id < dispatch.jump; ++id) {
      busy |= operations_[id].reads | operations_[id].writes;
    }
    candidates &= ~busy;
    return candidates == 0 ? no_register : std::countr_zero(candidates);
  }

  std::span<const RegisterSet> live_in() {
    if (live_in_.empty()) live_in_ = find_live_registers(program_, graph_, operations_);
    return live_in_;
  }

  const Program& program_;
  const Graph& graph_;
  Operations& operations_;
  const Conventions& conventions_;
  std::vector<RegisterSet> live_in_;
};

}  // namespace

u32 find_checked_length(const Graph& graph, Operations& operations, const Dispatch& dispatch) {
  if (dispatch.has_other_loads) return 0;
  RegisterSet copies = set_of(operations[dispatch.load].index);
  bool has_branched = false;
  InstructionId id = dispatch.load;
  for (int step = 0; step < longest_bounds_check && (id = sole_predecessor(graph, id)) != no_id; ++step) {
    const Operation& operation = operations[id];
    if (operation.kind == Operation::Kind::Compare && has_branched) {
      const bool is_of_index = (copies & ~operation.writes & set_of(operation.base)) != 0;
      return is_of_index ? 1 - operation.offset : 0;
    }
    if (graph.instructions[id].is_call()) return 0;
    has_branched |= graph.instructions[id].tests_unsigned_order;
    const bool is_move = operation.kind == Operation::Kind::Other && !operation.reads_memory;
    if ((operation.writes & copies) != 0) copies = is_move ? set_of(operation.base) : 0;
  }
  return 0;
}

std::vector<u64> measure_table(const Program& program, const Graph& graph, JumpTable& table,
                               TableExtent extent) {
  const Section* section = program.elf().section_at(table.address);
  if (section == nullptr || section->is_code()) return {};
  const u64 step = table.entry_size;
  const auto plausible_at = [&](u64 slot) {
    return section->contains(slot) && is_plausible(program, graph, table.target_at(program, slot));
  };
  // The compiler may have folded an offset of the index into the address, so entries can lie before it.
  // It never does with scaled entries.
  table.copy_start = table.address;
  while (table.unit == 1 && plausible_at(table.copy_start - step)) table.copy_start -= step;
  const u64 checked_end = std::min(table.address + table.checked_length * step, section->end());
  const u64 limit =
      program.next_referenced_data(std::max(table.address + 1, checked_end) - 1, section->end());
  table.end = table.copy_end = table.address;
  for (u64 slot = table.address; slot < limit; slot += step) {
    if (plausible_at(slot)) table.end = slot + step;
    if (program.elf().is_code(table.target_at(program, slot))) table.copy_end = slot + step;
  }
  table.copy_end = std::max(table.copy_end, table.end);
  if (step >= sizeof(u32)) {
    while (plausible_at(table.copy_end)) table.copy_end += step;
  } else if (table.checked_length == 0) {
    const u64 last = table.copy_end + most_doubtful_narrow_entries * step;
    while (table.copy_end < last && plausible_at(table.copy_end)) table.copy_end += step;
  }
  if (table.unit == 1) extend_over_gaps(program, graph, *section, table);
  if (table.checked_length != 0) table.end = std::min(table.end, checked_end);

  const bool is_generous = extent == TableExtent::WhilePlausible;
  std::vector<u64> targets;
  bool leads_inside = false;
  if (is_generous) table.end = table.copy_end;
  for (u64 slot = is_generous ? table.copy_start : table.address; slot < table.end; slot += step) {
    const u64 target = table.target_at(program, slot);
    const bool is_inside = graph.instruction_at(target) != no_id;
    const FunctionId owner = program.functions().owner_of(target);
    leads_inside |= is_inside && target != program.functions()[graph.function].address;
    // A case can lie in a cold part that has not been recognised as one.
    if (is_inside || (owner != no_id && owner != graph.function && !plausible_at(slot))) {
      targets.push_back(target);
    }
  }
  if (!leads_inside) return {};
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());
  return targets;
}

void plan_redirection(const Program& program, Graph& graph, Operations& operations) {
  RedirectionPlanner planner(program, graph, operations);
  absl::flat_hash_map<InstructionId, u32> jumps_per_load;
  for (const Dispatch& dispatch : graph.dispatches) ++jumps_per_load[dispatch.load];
  absl::flat_hash_set<u64> tables;
  u64 entries = 0;
  for (Dispatch& dispatch : graph.dispatches) {
    const JumpTable& table = dispatch.table;
    // A private table tells instrumentation which edge was taken only if it serves a single jump.
    if (jumps_per_load[dispatch.load] != 1 || dispatch.has_other_loads) continue;
    if (tables.insert(table.address).second)
      entries += (table.copy_end - table.copy_start) / table.entry_size;
    if (entries > most_private_entries + graph.instructions.size()) break;
    planner.plan(dispatch);
  }
}

}  // namespace temper
