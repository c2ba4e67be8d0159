#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>

#include "base/error.h"
#include "program/exclusive_pairs.h"
#include "program/graph.h"
#include "program/jump_tables.h"
#include "program/value_flow.h"
#include "program/veneer_safety.h"

namespace temper {
namespace {

// Each round finds the switches inside the cases that the round before found.
constexpr int most_rounds = 32;

class Recovery {
 public:
  Recovery(const Program& program, FunctionId id) : program_(program), operations_(program, graph_) {
    graph_.function = id;
  }

  Graph recover() {
    if (!decode()) return std::move(graph_);
    read_unwind_data();
    mark_targets();
    if (has_exclusive_store_) mark_exclusive_pairs();
    build_blocks();
    if (has_indirect_jump_) resolve_indirect_jumps();
    check_labels();
    if (!join_exclusive_blocks(graph_, exclusive_pairs_)) note(Obstacle::ScatteredExclusivePair);
    if (program_.copies_are_far() && !tolerates_veneers(program_, graph_)) {
      note(Obstacle::NeedsVeneerRegisters);
    }
    return std::move(graph_);
  }

 private:
  enum Mark : u8 { Leader = 1, Target = 2, LandingPad = 4, SideEntry = 8 };

  void note(Obstacle obstacle) { note_obstacle(graph_.obstacle, obstacle); }
  const Function& part(FunctionId id) const { return program_.functions()[id]; }

  bool contains(u64 address) const {
    return std::ranges::any_of(graph_.parts, [&](FunctionId id) { return part(id).contains(address); });
  }

  bool decode() {
    for (FunctionId id = graph_.function; id != no_id; id = part(id).next_part) graph_.parts.push_back(id);
    std::ranges::sort(graph_.parts);
    graph_.instructions.reserve(part(graph_.function).size / 3);
    for (const FunctionId id : graph_.parts) {
      note(part(id).obstacle);
      const Bytes bytes = program_.elf().bytes_from(part(id).address).first(part(id).size);
      if (program_.isa().decode(bytes, part(id).address, graph_.instructions) != bytes.size()) return false;
      for (const Annotation& found : program_.annotations_in(part(id).address, part(id).end())) {
        annotate(found);
      }
    }
    return true;
  }

  void annotate(const Annotation& annotation) {
    Instruction& instruction = graph_.instructions[graph_.instruction_at(annotation.address)];
    if (annotation.kind == Annotation::Kind::ErratumVeneer) {
      instruction = program_.instruction_at(annotation.value);
      instruction.address = annotation.address;
    } else {
      instruction.use = Use::AddressPart;
      instruction.target = annotation.value;
    }
  }

  // A pair that spans blocks ends its last one, so that what follows is free to be moved and counted.
  void mark_exclusive_pairs() {
    auto pairs = find_exclusive_pairs(graph_.instructions);
    if (!pairs) return note(Obstacle::ScatteredExclusivePair);
    exclusive_pairs_ = std::move(*pairs);
    for (const auto [load, store] : exclusive_pairs_) {
      if (std::ranges::any_of(std::span(marks_).subspan(load + 1, store - load), std::identity())) {
        marks_[store + 1] |= Leader;
      }
    }
  }

  void read_unwind_data() {
    if (std::ranges::any_of(graph_.parts, [&](FunctionId id) { return part(id).fde == no_id; })) return;
    try {
      read_unwind_rows();
    } catch (const Malformed&) {
      graph_.unwind_rows.clear();
      return note(Obstacle::IrregularUnwindEntry);
    }
    try {
      read_exceptions();
    } catch (const Malformed&) {
      graph_.exceptions.reset();
      note(Obstacle::IrregularExceptionTable);
    }
  }

  // The copy has one common entry for all parts: the one with a personality routine, if any has.
  void read_unwind_rows() {
    const EhFrame& frame = program_.eh_frame();
    graph_.cie = frame.fdes[part(graph_.function).fde].cie;
    for (const FunctionId id : graph_.parts) {
      const Fde& fde = frame.fdes[part(id).fde];
      const Cie& cie = frame.cies[fde.cie];
      const Cie& chosen = frame.cies[graph_.cie];
      if (cie.data_alignment != chosen.data_alignment || cie.return_register != chosen.return_register ||
          (cie.personality != 0 && chosen.personality != 0 && cie.personality != chosen.personality)) {
        note(Obstacle::IrregularUnwindEntry);
      }
      if (cie.personality != 0) graph_.cie = fde.cie;
      append_unwind_rows(cie, fde, graph_.unwind_rows);
    }
    if (frame_at(part(graph_.function).address) != program_.entry_frame()) note(Obstacle::StartsInsideFrame);
    const char reads_program_counter = DW_OP_breg0 + program_.isa().conventions().dwarf_program_counter;
    for (const UnwindRow& row : graph_.unwind_rows) {
      const std::string_view expression = row.state.cfa.expression;
      if (expression.find(std::string{reads_program_counter, 0}) != std::string_view::npos) {
        note(Obstacle::IrregularUnwindEntry);
      }
    }
  }

  void read_exceptions() {
    const auto fde_of = [&](FunctionId id) -> const Fde& { return program_.eh_frame().fdes[part(id).fde]; };
    if (std::ranges::all_of(graph_.parts, [&](FunctionId id) { return fde_of(id).exception_table == 0; }))
      return;
    graph_.exceptions.emplace();
    for (const FunctionId id : graph_.parts) {
      merge_exception_table(*graph_.exceptions, read_exception_table(program_.elf(), fde_of(id)));
    }
  }

  FrameAddress frame_at(u64 address) const {
    return graph_.unwind_rows.empty() ? FrameAddress{} : unwind_row_at(graph_.unwind_rows, address).state.cfa;
  }

  void mark(u64 address, u8 marks) {
    const InstructionId id = graph_.instruction_at(address);
    if (id != no_id) {
      marks_[id] |= marks | Leader | Target;
    } else if (contains(address)) {
      note(Obstacle::BranchIntoInstruction);
    }
  }

  void mark_targets() {
    marks_.assign(graph_.instructions.size() + 1, 0);
    for (InstructionId id = 0; id < graph_.instructions.size(); ++id) {
      const Instruction& instruction = graph_.instructions[id];
      has_exclusive_store_ |= instruction.closes_exclusive;
      if (instruction.flow == Flow::Next) continue;
      marks_[id + 1] |= Leader;
      if (instruction.is_call() && grows_split_stack(id)) note(Obstacle::ReadsOwnAddress);
      has_indirect_jump_ |= instruction.flow == Flow::IndirectJump;
      if (instruction.flow == Flow::Jump || instruction.flow == Flow::Branch) mark(instruction.target, 0);
    }
    for (const FunctionId id : graph_.parts) {
      mark(part(id).address, 0);
      for (const Reference& reference : program_.references_into(part(id).address, part(id).end())) {
        note_reference(reference);
      }
    }
    if (!graph_.exceptions) return;
    for (const CallSite& site : graph_.exceptions->call_sites) {
      if (site.landing_pad != 0) mark(site.landing_pad, LandingPad);
    }
  }

  bool follows_returning_call(InstructionId id) const {
    if (id == 0) return false;
    const Instruction& before = graph_.instructions[id - 1];
    return before.is_call() && before.end() == graph_.instructions[id].address &&
           (before.flow != Flow::Call || program_.call_may_return(before.target));
  }

  // With -fsplit-stack, __morestack runs the code that follows the return after its call. It is known by the
  // register, outside the ABI, in which it is given a size.
  bool grows_split_stack(InstructionId call) {
    if (call == 0 || call + 1 == graph_.instructions.size() ||
        graph_.instructions[call + 1].flow != Flow::Return) {
      return false;
    }
    const Conventions& conventions = program_.isa().conventions();
    return (operations_[call - 1].writes & conventions.scratch & ~conventions.arguments) != 0;
  }

  // A compact table's base is not a label that a pointer may hold, so a tail call does not lead there.
  bool is_base_of_sum(const Reference& reference) {
    const InstructionId taker = graph_.instruction_at(reference.from);
    if (taker == no_id || !graph_.instructions[taker].has_short_reach) return false;
    const Register base = operations_[taker].data;
    for (InstructionId id = taker + 1; id <= taker + 2 && id < graph_.instructions.size(); ++id) {
      const Operation& sum = operations_[id];
      if (sum.kind == Operation::Kind::Compute && sum.base == base && sum.index != no_register) {
        return sum.scale != 1;
      }
    }
    return false;
  }

  void note_reference(const Reference& reference) {
    using enum Reference::Kind;
    const InstructionId target = graph_.instruction_at(reference.to);
    const bool is_instruction = target != no_id;
    // Speculative load hardening compares each return address with the label after the call. Where tables
    // are compact, such a label is the base of one.
    if (!program_.isa().conventions().has_compact_tables && !reference.is_transfer() &&
        contains(reference.from) && is_instruction && follows_returning_call(target)) {
      note(Obstacle::ReadsOwnAddress);
    }
    if (reference.is_transfer() || reference.kind == Symbol) {
      if (reference.kind == Call && contains(reference.from)) note(Obstacle::ReadsOwnAddress);
      if (!contains(reference.from)) mark(reference.to, SideEntry);
    } else if (reference.kind != Possible) {
      if (!is_instruction) return note(Obstacle::HoldsData);
      // What points at the start of a cold part may mean the end of the one before it.
      if (reference.entry == no_id) certain_labels_.push_back(reference.to);
      if (is_base_of_sum(reference)) return;
      if (reference.kind != Pointer) labels_taken_in_code_.push_back(reference.to);
      labels_.push_back(reference.to);
    } else if (is_instruction && !program_.data().addresses_are_known) {
      labels_.push_back(reference.to);
    }
  }

  void build_blocks() {
    graph_.blocks.clear();
    graph_.edges.clear();
    for (InstructionId id = 0; id < graph_.instructions.size(); ++id) {
      if ((marks_[id] & Leader) != 0) {
        graph_.blocks.push_back({.address = graph_.instructions[id].address,
                                 .first_instruction = id,
                                 .instruction_count = 0,
                                 .is_target = (marks_[id] & Target) != 0,
                                 .is_landing_pad = (marks_[id] & LandingPad) != 0,
                                 .is_side_entry = (marks_[id] & SideEntry) != 0});
      }
      ++graph_.blocks.back().instruction_count;
    }
    graph_.entry = graph_.block_at(part(graph_.function).address);
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      graph_.blocks[id].first_edge = graph_.edges.size();
      add_edges(id);
      graph_.blocks[id].edge_count = graph_.edges.size() - graph_.blocks[id].first_edge;
    }
    mark_reachable();
  }

  void add_edges(BlockId id) {
    const Instruction& last = graph_.last(id);
    const auto add = [&](u64 address, Edge::Kind kind) {
      graph_.edges.push_back({address, graph_.block_at(address), kind});
    };
    if (last.flow == Flow::Jump || last.flow == Flow::Branch) add(last.target, Edge::Kind::Taken);
    if (last.may_continue()) {
      const bool continues = id + 1 < graph_.blocks.size() && graph_.blocks[id + 1].address == last.end() &&
                             (last.flow != Flow::Call || program_.call_may_return(last.target));
      graph_.edges.push_back({last.end(), continues ? id + 1 : no_id, Edge::Kind::FallThrough});
    }
    if (last.flow == Flow::IndirectJump) {
      if (const auto found = indirect_edges_.find(graph_.last_id(id)); found != indirect_edges_.end()) {
        for (const u64 target : found->second.targets) add(target, found->second.kind);
      }
    }
    const CallSite* site = last.is_call() ? graph_.call_site_at(last.end() - 1) : nullptr;
    if (site != nullptr && site->landing_pad != 0) add(site->landing_pad, Edge::Kind::Exception);
  }

  void mark_reachable() {
    std::vector<BlockId> pending;
    const auto reach = [&](BlockId id) {
      if (id != no_id && !std::exchange(graph_.blocks[id].is_reachable, true)) pending.push_back(id);
    };
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      if (id == graph_.entry || graph_.blocks[id].is_side_entry || graph_.blocks[id].is_landing_pad) {
        reach(id);
      }
    }
    while (!pending.empty()) {
      const BlockId id = pending.back();
      pending.pop_back();
      for (const Edge& edge : graph_.edges_of(id)) reach(edge.to);
    }
  }

  // Code after a call that does not return is dead, and is no sign of a missed target.
  bool has_unexplained_code() const {
    bool follows_live_code = false;
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      const bool is_explained = graph_.blocks[id].is_reachable || follows_live_code;
      if (!is_explained && !graph_.blocks[id].is_target &&
          !std::ranges::all_of(graph_.instructions_of(id), &Instruction::is_padding)) {
        return true;
      }
      follows_live_code = is_explained && graph_.last(id).may_continue();
    }
    return false;
  }

  void resolve_indirect_jumps() {
    labels_.erase(std::ranges::unique(labels_).begin(), labels_.end());
    TableExtent extent = TableExtent::ToNextReference;
    for (int round = 0; round < most_rounds; ++round) {
      const std::vector<IndirectJump> jumps = classify_jumps(program_, graph_, operations_, !labels_.empty());
      if (update_edges(jumps, extent)) {
        build_blocks();
      } else if (extent == TableExtent::ToNextReference && !graph_.dispatches.empty() &&
                 has_unexplained_code()) {
        extent = TableExtent::WhilePlausible;
      } else {
        return accept(jumps);
      }
    }
    note(Obstacle::UnknownDispatch);
  }

  // Edges are only ever added, so that the rounds end. Returns whether any were.
  bool update_edges(std::span<const IndirectJump> jumps, TableExtent extent) {
    graph_.dispatches.clear();
    bool changed = false;
    for (const IndirectJump& jump : jumps) {
      std::vector<u64> targets;
      Edge::Kind kind = Edge::Kind::Label;
      if (jump.dispatch) {
        Dispatch dispatch = *jump.dispatch;
        if (program_.isa().conventions().has_compact_tables) {
          dispatch.table.checked_length = find_checked_length(graph_, operations_, dispatch);
        }
        targets = measure_table(program_, graph_, dispatch.table, extent);
        if (!targets.empty()) {
          graph_.dispatches.push_back(dispatch);
          kind = Edge::Kind::Table;
        }
      }
      if (kind == Edge::Kind::Label && !jump.is_computed) targets = labels_in_frame_of(jump.jump);
      changed |= add_targets(indirect_edges_[jump.jump], kind, targets);
    }
    return changed;
  }

  // A tail call has left the frame that the labels are in.
  std::vector<u64> labels_in_frame_of(InstructionId jump) const {
    const FrameAddress frame = frame_at(graph_.instructions[jump].address);
    std::vector<u64> labels;
    std::ranges::copy_if(labels_, std::back_inserter(labels),
                         [&](u64 label) { return frame_at(label) == frame; });
    return labels;
  }

  struct IndirectEdges {
    Edge::Kind kind = Edge::Kind::Label;
    std::vector<u64> targets;  // in order
  };

  bool add_targets(IndirectEdges& edges, Edge::Kind kind, std::span<const u64> targets) {
    std::vector<u64> all;
    std::ranges::set_union(edges.targets, targets, std::back_inserter(all));
    if (all.size() == edges.targets.size() && (kind == edges.kind || all.empty())) return false;
    for (const u64 target : targets) {
      if (graph_.instruction_at(target) != no_id) mark(target, 0);
    }
    edges = {kind, std::move(all)};
    return true;
  }

  void accept(std::span<const IndirectJump> jumps) {
    bool has_pointer_jump = false;
    for (const IndirectJump& jump : jumps) {
      const BlockId block = graph_.block_containing(graph_.instructions[jump.jump].address);
      if (graph_.dispatch_of(block) != nullptr || !graph_.blocks[block].is_reachable) continue;
      if (jump.is_computed) note(Obstacle::UnknownDispatch);
      has_pointer_jump = true;
    }
    if (has_pointer_jump && has_unexplained_code()) note(Obstacle::UnreachableCode);
    if (graph_.obstacle == Obstacle::None) plan_redirection(program_, graph_, operations_);
  }

  // An address that no jump explains may be a return address in a collector's table, or inline data.
  void check_labels() {
    if (certain_labels_.empty()) return;
    std::vector<bool> is_jumped_to(graph_.blocks.size());
    for (const Edge& edge : graph_.edges) {
      if (edge.to != no_id && (edge.kind == Edge::Kind::Table || edge.kind == Edge::Kind::Label)) {
        is_jumped_to[edge.to] = true;
      }
    }
    for (const u64 label : certain_labels_) {
      const BlockId block = graph_.block_at(label);
      const auto is_base = [&](const Dispatch& dispatch) { return dispatch.table.base == label; };
      if ((block == no_id || !is_jumped_to[block]) && std::ranges::none_of(graph_.dispatches, is_base)) {
        return note(Obstacle::AddressInsideIsTaken);
      }
    }
    // Data that happens to decode runs on past the end.
    for (const u64 label : labels_taken_in_code_) {
      const BlockId id = graph_.block_at(label);
      if (id == no_id) continue;
      const Edge* next = graph_.edge(id, Edge::Kind::FallThrough);
      const Instruction& last = graph_.last(id);
      if (next != nullptr && next->to == no_id && !last.is_call() && !last.is_nop) note(Obstacle::HoldsData);
    }
  }

  const Program& program_;
  Graph graph_;
  Operations operations_;
  std::vector<u8> marks_;  // for each instruction
  std::vector<u64> labels_;
  std::vector<u64> certain_labels_;
  std::vector<u64> labels_taken_in_code_;
  absl::flat_hash_map<InstructionId, IndirectEdges> indirect_edges_;
  std::vector<ExclusivePair> exclusive_pairs_;
  bool has_indirect_jump_ = false;
  bool has_exclusive_store_ = false;
};

}  // namespace

Graph recover_graph(const Program& program, FunctionId id) { return Recovery(program, id).recover(); }

}  // namespace temper
