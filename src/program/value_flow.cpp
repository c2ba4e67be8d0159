#include "program/value_flow.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace temper {
namespace {

struct Value {
  enum Kind : u64 {
    Unknown,
    Pointer,        // loaded whole from somewhere unknown
    Computed,       // the result of other arithmetic
    Address,        // payload: the address
    IntoTable,      // payload: an address, to which something unknown has been added
    Entry,          // payload: the load
    UnsignedEntry,  // a distance that has yet to be sign-extended
    Sum,            // payload: the instruction that added a base to an Entry
  };

  Kind kind : 8 = Unknown;
  u64 payload : 56 = 0;

  bool operator==(const Value&) const = default;
  bool is_arithmetic() const { return kind == Computed || kind == IntoTable || kind == Sum; }
};

struct Slot {
  i64 offset;  // from the frame address
  Value value;

  bool operator==(const Slot&) const = default;
};

struct State {
  std::array<Value, register_count> registers;
  absl::InlinedVector<Slot, 2> slots;

  Value operator[](Register reg) const { return reg == no_register ? Value{} : registers[reg]; }
};

class Analysis {
 public:
  Analysis(const Program& program, const Graph& graph, Operations& operations)
      : program_(program),
        graph_(graph),
        operations_(operations),
        conventions_(program.isa().conventions()) {}

  // The target of the jump that ends the block.
  Value run_block(BlockId id, State& state) {
    Value result;
    for (InstructionId i = graph_.blocks[id].first_instruction; i <= graph_.last_id(id); ++i) {
      result = step(i, state);
    }
    return result;
  }

  // The state at the start of each block that is reached.
  std::vector<std::optional<State>> solve() {
    find_lowest_escape();
    std::vector<std::optional<State>> states(graph_.blocks.size());
    std::set<BlockId> pending;
    for (const BlockId root : roots()) {
      states[root].emplace();
      pending.insert(root);
    }
    // Sweeping on through the function, rather than back to each loop, takes the fewest visits.
    for (auto next = pending.begin(); !pending.empty();) {
      const BlockId id = next == pending.end() ? *pending.begin() : *next;
      pending.erase(id);
      State state = *states[id];
      run_block(id, state);
      for (const Edge& edge : graph_.edges_of(id)) {
        if (edge.to == no_id || (states[edge.to] && !merge(*states[edge.to], state))) continue;
        if (!states[edge.to]) states[edge.to] = state;
        pending.insert(edge.to);
      }
      next = pending.upper_bound(id);
    }
    return states;
  }

  IndirectJump describe(InstructionId jump, Value target) const {
    IndirectJump described{jump, target.is_arithmetic() || target.kind == Value::UnsignedEntry, std::nullopt};
    if (target.kind == Value::Sum || target.kind == Value::Entry) {
      const Dispatch& dispatch = origins_.at(target.payload);
      described.is_computed = dispatch.table.entry_size != sizeof(u64);
      if (described.is_computed == (target.kind == Value::Sum)) described.dispatch = dispatch;
    }
    if (!described.dispatch) return described;
    described.dispatch->jump = jump;
    const BlockId block = graph_.block_containing(graph_.instructions[jump].address);
    const InstructionId load = described.dispatch->load;
    const bool is_loaded_here = load >= graph_.blocks[block].first_instruction && load <= jump;
    described.dispatch->has_other_loads = !is_loaded_here && loads_that_meet_.contains(load);
    return described;
  }

 private:
  // Compilers can share one jump among several loads from its table.
  Value meet(Value a, Value b) {
    if (a == b) return a;
    if (a.kind == b.kind && (a.kind == Value::Entry || a.kind == Value::Sum)) {
      const Dispatch& first = origins_.at(a.payload);
      const Dispatch& second = origins_.at(b.payload);
      if (first.table == second.table) {
        loads_that_meet_.insert({first.load, second.load});
        return a.payload < b.payload ? a : b;
      }
    }
    return {a.is_arithmetic() || b.is_arithmetic() ? Value::Computed : Value::Unknown};
  }

  // Returns whether anything changed.
  bool merge(State& into, const State& other) {
    bool changed = false;
    for (size_t reg = 0; reg < register_count; ++reg) {
      const Value met = meet(into.registers[reg], other.registers[reg]);
      changed |= std::exchange(into.registers[reg], met) != met;
    }
    const auto lost = std::ranges::remove_if(into.slots, [&](const Slot& slot) {
      return std::ranges::find(other.slots, slot) == other.slots.end();
    });
    into.slots.erase(lost.begin(), lost.end());
    return changed || !lost.empty();
  }

  // A landing pad that no call leads to is reached from a signal handler, in any state.
  std::vector<BlockId> roots() const {
    std::vector<bool> has_call(graph_.blocks.size());
    for (const Edge& edge : graph_.edges) {
      if (edge.kind == Edge::Kind::Exception && edge.to != no_id) has_call[edge.to] = true;
    }
    std::vector<BlockId> found;
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      const Block& block = graph_.blocks[id];
      if (id == graph_.entry || block.is_side_entry || (block.is_landing_pad && !has_call[id])) {
        found.push_back(id);
      }
    }
    return found;
  }

  std::optional<i64> frame_offset(InstructionId id) const {
    const Operation& operation = operations_[id];
    const bool is_stack_pointer = operation.base == conventions_.stack_pointer;
    if ((!is_stack_pointer && operation.base != conventions_.frame_pointer) || graph_.unwind_rows.empty()) {
      return {};
    }
    const FrameAddress& cfa = unwind_row_at(graph_.unwind_rows, graph_.instructions[id].address).state.cfa;
    const u16 base = is_stack_pointer ? conventions_.dwarf_stack_pointer : conventions_.dwarf_frame_pointer;
    if (cfa.base_register != base || !cfa.expression.empty()) return {};
    return operation.offset - cfa.offset;
  }

  // Through a pointer into the frame, anything at or above it can change unseen.
  void find_lowest_escape() {
    lowest_escape_ = 0;
    for (InstructionId id = 0; id < graph_.instructions.size(); ++id) {
      const Operation& operation = operations_[id];
      const std::optional<i64> offset = frame_offset(id);
      if (!offset || operation.data == conventions_.stack_pointer) continue;
      const bool takes_address = operation.kind == Operation::Kind::Compute && !sets_up_frame_pointer(id);
      if (takes_address || operation.index != no_register) lowest_escape_ = std::min(lowest_escape_, *offset);
    }
  }

  bool sets_up_frame_pointer(InstructionId id) const {
    if (operations_[id].data != conventions_.frame_pointer) return false;
    const UnwindState& after = unwind_row_at(graph_.unwind_rows, graph_.instructions[id].end()).state;
    // On AArch64 it may only link the frame record, where its old value is saved.
    const auto is_record = [&](const RegisterRule& rule) {
      return rule.number == conventions_.dwarf_frame_pointer && rule.kind == RegisterRule::Kind::AtOffset &&
             rule.value == frame_offset(id);
    };
    return after.cfa.base_register == conventions_.dwarf_frame_pointer ||
           std::ranges::any_of(after.registers, is_record);
  }

  Value step(InstructionId id, State& state) {
    const Operation& operation = operations_[id];
    if (operation.kind == Operation::Kind::Store) store(id, state);
    const Value result = evaluate(id, state);
    // Compilers use no other register after a call unless they know that the callee leaves it alone.
    RegisterSet lost = operation.writes | (graph_.instructions[id].is_call() ? conventions_.results : 0);
    for (; lost != 0; lost &= lost - 1) state.registers[std::countr_zero(lost)] = {};
    if ((operation.writes & set_of(operation.data)) != 0) state.registers[operation.data] = result;
    return result;
  }

  void store(InstructionId id, State& state) const {
    const Operation& operation = operations_[id];
    const std::optional<i64> offset = frame_offset(id);
    if (!offset) return;
    const auto overwritten = std::ranges::remove_if(state.slots, [&](const Slot& slot) {
      return slot.offset < *offset + operation.width && *offset < slot.offset + 8;
    });
    state.slots.erase(overwritten.begin(), overwritten.end());
    const Value value = state[operation.data];
    const bool is_of_interest = value.kind == Value::Address || value.kind == Value::Sum;
    if (is_of_interest && *offset + 8 <= lowest_escape_) state.slots.push_back({*offset, value});
  }

  Value evaluate(InstructionId id, const State& state) {
    const Operation& operation = operations_[id];
    switch (operation.kind) {
      case Operation::Kind::Arithmetic:
      case Operation::Kind::Compare:
        return {Value::Computed};
      case Operation::Kind::Compute:
        return compute(id, state);
      case Operation::Kind::Load:
        return load(id, state);
      case Operation::Kind::SignExtend: {
        const Value source = state[operation.base];
        const bool is_entry = source.kind == Value::UnsignedEntry &&
                              operation.width == origins_.at(source.payload).table.entry_size;
        return is_entry ? Value{Value::Entry, source.payload} : Value{};
      }
      default:
        return {};
    }
  }

  // The value of base + index * scale + offset: an Address, IntoTable or Unknown.
  Value locate(InstructionId id, const State& state) const {
    const Operation& operation = operations_[id];
    const ElfFile& elf = program_.elf();
    const Use use = graph_.instructions[id].use;
    u64 address = operation.offset;
    bool is_anchored =
        use == Use::Address || use == Use::Access || use == Use::Page ||
        (use == Use::AddressPart && operation.base == no_register) ||
        (!elf.is_position_independent() && address >= elf.image_start() && address < elf.image_end());
    bool varies = false;
    for (const auto& [reg, scale] :
         {std::pair(operation.base, u8{1}), std::pair(operation.index, operation.scale)}) {
      if (reg == no_register) continue;
      const Value term = state[reg];
      const bool anchors =
          !is_anchored && scale == 1 && (term.kind == Value::Address || term.kind == Value::IntoTable);
      if (anchors) address += term.payload;
      is_anchored |= anchors;
      varies |= !anchors || term.kind == Value::IntoTable;
    }
    if (!is_anchored || address >= elf.image_end()) return {};
    return {varies ? Value::IntoTable : Value::Address, address};
  }

  bool is_distance(Value value) const {
    return value.kind == Value::Entry ||
           (value.kind == Value::UnsignedEntry && conventions_.has_compact_tables);
  }

  // How the addition extends and scales the entry that `reg` holds. Returns false if a table cannot say it.
  static bool read_encoding(const Operation& sum, Register reg, Value entry, JumpTable& table) {
    const bool is_plain = sum.scale == 1 && sum.index_width == sizeof(u64);
    table.unit = sum.scale;
    table.is_signed = sum.index_width == table.entry_size ? sum.is_signed : entry.kind == Value::Entry;
    const bool keeps_sign =
        entry.kind == Value::UnsignedEntry || sum.is_signed || sum.index_width == sizeof(u64);
    return (is_plain || reg == sum.index) &&
           (sum.index_width == table.entry_size || (sum.index_width > table.entry_size && keeps_sign));
  }

  Value compute(InstructionId id, const State& state) {
    const Operation& operation = operations_[id];
    const bool has_base = operation.base != no_register;
    if (has_base && operation.index == no_register && operation.offset == 0) return state[operation.base];
    const Value place = locate(id, state);
    if (place.kind == Value::Unknown) {
      return {has_base || operation.index != no_register ? Value::Computed : Value::Unknown};
    }
    for (const auto& [entry, other] :
         {std::pair(operation.base, operation.index), std::pair(operation.index, operation.base)}) {
      const bool adds_to_address = other == no_register || state[other].kind == Value::Address;
      if (!is_distance(state[entry]) || !adds_to_address) continue;
      if (operation.scale != 1 && !conventions_.has_compact_tables) continue;
      Dispatch sum = origins_.at(state[entry].payload);
      if (sum.table.entry_size == sizeof(u64) || !read_encoding(operation, entry, state[entry], sum.table)) {
        return {Value::Computed};
      }
      sum.table.base = place.payload;
      origins_.insert_or_assign(id, sum);
      return {Value::Sum, id};
    }
    return place;
  }

  Value load(InstructionId id, const State& state) {
    const Operation& operation = operations_[id];
    const bool is_whole = operation.width == sizeof(u64);
    if (const std::optional<i64> offset = frame_offset(id);
        offset && is_whole && operation.index == no_register) {
      const auto* slot = std::ranges::find(state.slots, *offset, &Slot::offset);
      return slot == state.slots.end() ? Value{} : slot->value;
    }
    const Value place = locate(id, state);
    if (place.kind != Value::IntoTable ||
        (!is_whole && operation.width != 4 && !conventions_.has_compact_tables) ||
        !program_.elf().is_read_only(place.payload)) {
      return {is_whole ? Value::Pointer : Value::Unknown};
    }
    Dispatch dispatch{.table = {.address = place.payload, .entry_size = operation.width, .base = 0},
                      .load = id};
    for (const Register reg : {operation.index, operation.base}) {
      if (state[reg].kind != Value::Address) continue;
      dispatch.anchor = reg;
      dispatch.anchor_value = state[reg].payload;
    }
    origins_.insert_or_assign(id, dispatch);
    return {is_whole || operation.is_signed ? Value::Entry : Value::UnsignedEntry, id};
  }

  const Program& program_;
  const Graph& graph_;
  Operations& operations_;
  const Conventions& conventions_;
  // What is known at the instruction that an Entry or a Sum names.
  absl::flat_hash_map<InstructionId, Dispatch> origins_;
  absl::flat_hash_set<InstructionId> loads_that_meet_;
  i64 lowest_escape_ = std::numeric_limits<i64>::min();
};

}  // namespace

const Operation& Operations::operator[](InstructionId id) {
  decoded_.resize(graph_.instructions.size());
  if (!decoded_[id]) {
    const Instruction& instruction = graph_.instructions[id];
    decoded_[id] = program_.isa().operation(program_.code_at(instruction.address), instruction);
  }
  return *decoded_[id];
}

std::vector<IndirectJump> classify_jumps(const Program& program, const Graph& graph, Operations& operations,
                                         bool has_labels) {
  Analysis analysis(program, graph, operations);
  std::vector<IndirectJump> jumps;
  std::vector<std::pair<size_t, BlockId>> unsettled;
  // Most jumps are explained by their own block.
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (graph.last(id).flow != Flow::IndirectJump) continue;
    State state;
    const Value target = analysis.run_block(id, state);
    jumps.push_back(analysis.describe(graph.last_id(id), target));
    const bool is_tail_call = target.kind == Value::Pointer && !has_labels;
    if (!jumps.back().dispatch && !is_tail_call) unsettled.emplace_back(jumps.size() - 1, id);
  }
  if (unsettled.empty()) return jumps;
  std::vector<std::optional<State>> states = analysis.solve();
  for (const auto& [index, id] : unsettled) {
    if (states[id]) {
      jumps[index] = analysis.describe(graph.last_id(id), analysis.run_block(id, *states[id]));
    } else {
      // Until it is reached, nothing is known that would give it edges.
      jumps[index].is_computed = true;
    }
  }
  return jumps;
}

}  // namespace temper
