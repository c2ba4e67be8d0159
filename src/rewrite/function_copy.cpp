#include "rewrite/function_copy.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>

#include "rewrite/exception_writer.h"
#include "rewrite/unwind_writer.h"

namespace temper {
namespace {

constexpr u8 left_behind = 0xff;

class Copier {
 public:
  Copier(const Program& program, const Graph& graph, const Arrangement& arrangement, const Probes* probes)
      : program_(program),
        isa_(program.isa()),
        graph_(graph),
        arrangement_(arrangement),
        probes_(probes),
        code_(isa_),
        first_label_(code_.new_labels(graph.blocks.size()).value),
        fragment_of_(graph.blocks.size(), left_behind) {
    for (const Fragment fragment : fragments) {
      for (const PlacedBlock& block : arrangement.placed[fragment]) fragment_of_[block.id] = fragment;
    }
  }

  FunctionCopy copy() {
    write_tables();
    for (const Fragment fragment : fragments) {
      code_.select_chunk(fragment);
      if (fragment == Hot) write_entry();
      for (const PlacedBlock& block : arrangement_.placed[fragment]) write_block(block);
      write_landing_pads(fragment);
      write_stubs(fragment);
    }
    return finish(code_.finish());
  }

 private:
  // Code that counts, or marks a landing, on the way to `target`.
  struct Stub {
    Target label;
    Target target;
    u64 origin;
    BlockId marker_from;  // no_id if the stub is reached directly
    u32 counter = no_id;
    bool flags_are_live = false;
  };

  Bytes bytes_at(u64 address) const { return program_.code_at(address); }
  Target label_of(BlockId id) const { return {Target::Kind::Label, first_label_ + id}; }
  static Target counter(u32 number) { return {Target::Kind::Counter, number}; }
  u32 counter_of(const Edge& edge) const {
    return probes_ == nullptr ? no_id : probes_->edge_counters[graph_.id_of(edge)];
  }

  Target target_of(Destination destination) const {
    if (destination.block == no_id) return Target::code(destination.address);
    if (fragment_of_[destination.block] == left_behind) return Target::original(destination.address);
    return label_of(destination.block);
  }

  Target add_stub(u8 fragment, Stub stub) {
    stub.label = code_.new_labels();
    stubs_[fragment].push_back(stub);
    return stub.label;
  }

  // Where a taken branch or a table entry should lead.
  Target route(BlockId from, const Edge& edge) {
    const Target target = target_of(arrangement_.destination(edge));
    if (counter_of(edge) == no_id) return target;
    const BlockId marker_from = edge.kind == Edge::Kind::Table ? edge.to : no_id;
    return add_stub(fragment_of_[from], {{},
                                         target,
                                         graph_.last(from).address,
                                         marker_from,
                                         counter_of(edge),
                                         probes_->flags_are_live_on_edge[graph_.id_of(edge)]});
  }

  // A branch that cannot leave its fragment goes by a jump at the end of it, which keeps the other way short.
  Target route_branch(BlockId from, const Edge& edge) {
    const Target target = route(from, edge);
    const BlockId to = arrangement_.destination(edge).block;
    const u8 fragment = fragment_of_[from];
    const bool stays = counter_of(edge) != no_id || (to != no_id && fragment_of_[to] == fragment);
    if (stays || !isa_.conventions().has_short_branches) return target;
    const auto [exit, is_new] = exits_[fragment].try_emplace(arrangement_.destination(edge).address);
    if (is_new) exit->second = add_stub(fragment, {{}, target, graph_.last(from).address, no_id});
    return exit->second;
  }

  // Where control from outside the graph should enter the block.
  Target arrival_at(BlockId id, u8 fragment) {
    const u64 address = graph_.blocks[id].address;
    Stub stub{{}, target_of({id, address}), address, id};
    if (probes_ != nullptr) {
      stub.counter = probes_->blocks[id].arrival_counter;
      stub.flags_are_live = probes_->blocks[id].flags_are_live_at_start;
    }
    return stub.counter == no_id && fragment_of_[id] == fragment ? stub.target : add_stub(fragment, stub);
  }

  void write_marker_of(BlockId id) {
    if (id == no_id) return;
    const Instruction& first = graph_.instructions_of(id).front();
    if (first.is_landing_marker) code_.out().bytes.append(bytes_at(first.address).first(first.size));
    if (patch_needs_marker(program_, first)) isa_.write_call_marker(code_.out().bytes);
  }

  void write_stubs(Fragment fragment) {
    for (const Stub& stub : stubs_[fragment]) {
      code_.bind(stub.label);
      code_.stand_for(stub.origin);
      write_marker_of(stub.marker_from);
      if (stub.counter != no_id) isa_.increment(code_, counter(stub.counter), stub.flags_are_live);
      code_.jump(stub.target);
    }
  }

  // Callers that are copies too have checked the thread already.
  void write_entry() {
    const Target exposed = code_.new_labels();
    const Target direct = code_.new_labels();
    entries_.push_back({graph_.entry, direct, exposed});
    code_.bind(exposed);
    code_.stand_for(graph_.blocks[graph_.entry].address);
    if (probes_ != nullptr) {
      write_marker_of(graph_.entry);
      isa_.check_thread(code_, false);
    }
    code_.bind(direct);
    if (probes_ != nullptr && probes_->blocks[graph_.entry].arrival_counter != no_id) {
      const Probes::InBlock& probe = probes_->blocks[graph_.entry];
      isa_.increment(code_, counter(probe.arrival_counter), probe.flags_are_live_at_start);
    }
    for (const BlockId id : old_ways_in(graph_)) {
      if (fragment_of_[id] == left_behind) continue;
      const Target arrival = arrival_at(id, fragment_of_[id]);
      entries_.push_back({id, arrival, arrival});
    }
  }

  // An exception table can only name landing pads in its own fragment.
  void write_landing_pads(Fragment fragment) {
    if (!graph_.exceptions) return;
    const std::vector<CallSite>& sites = graph_.exceptions->call_sites;
    for (const PlacedBlock& block : arrangement_.placed[fragment]) {
      auto site = std::ranges::upper_bound(sites, graph_.blocks[block.id].address, {}, &CallSite::end);
      for (; site != sites.end() && site->start < graph_.last(block.id).end(); ++site) {
        if (site->landing_pad == 0 || pads_[fragment].contains(site->landing_pad)) continue;
        const BlockId pad = graph_.block_at(site->landing_pad);
        pads_[fragment][site->landing_pad] =
            pad != no_id ? arrival_at(pad, fragment)
                         : add_stub(fragment, {{}, Target::code(site->landing_pad), site->start, no_id});
      }
    }
  }

  void write_tables() {
    code_.select_chunk(FunctionCopy::Tables);
    code_.out().alignment = sizeof(u64);
    std::map<std::array<u64, 5>, Target> shared;
    for (const Dispatch& dispatch : graph_.dispatches) {
      const BlockId block = graph_.block_containing(graph_.instructions[dispatch.jump].address);
      if (!dispatch.is_redirected || fragment_of_[block] == left_behind) continue;
      const JumpTable& table = dispatch.table;
      const bool is_looked_up = dispatch.helper != no_register;
      const u64 base = dispatch.anchor != no_register && !is_looked_up ? dispatch.anchor_value : table.base;
      // Counted edges need a table for each jump.
      const std::array<u64, 5> key{table.address, table.end, table.entry_size, base,
                                   probes_ == nullptr ? 0 : dispatch.jump};
      const auto [entry, is_new] = shared.try_emplace(key);
      if (is_new) entry->second = write_table(block, table, base, is_looked_up);
      replaced_.insert(dispatch.replaced.begin(), dispatch.replaced.end());
      redirects_[dispatch.load] = {&dispatch, entry->second};
    }
  }

  Target write_table(BlockId block, const JumpTable& table, u64 base, bool is_looked_up) {
    const std::span<const Edge> edges = graph_.edges_of(block);
    std::vector<Target> routes;
    for (const Edge& edge : edges) routes.push_back(route(block, edge));
    Chunk& out = code_.out();
    out.bytes.pad_to(table.entry_size);
    const Target label = code_.new_labels();
    for (u64 slot = table.copy_start; slot < table.copy_end; slot += table.entry_size) {
      if (slot == (is_looked_up ? table.address : table.copy_start)) code_.bind(label);
      const u64 address = table.target_at(program_, slot);
      const auto edge = std::ranges::lower_bound(edges, address, {}, &Edge::address);
      const bool is_edge = edge != edges.end() && edge->address == address;
      const Target target = is_edge ? routes[edge - edges.begin()] : Target::original(address);
      if (is_looked_up) {
        const i64 index = static_cast<i64>(slot - table.address) / table.entry_size;
        out.write_field<i32>(FixupKind::Relative32, target, index * i64{sizeof(i32)});
      } else if (table.entry_size == sizeof(u64)) {
        out.write_field<i64>(FixupKind::Absolute64, target, -static_cast<i64>(base));
      } else {
        out.write_field<i32>(FixupKind::Absolute32, target, -static_cast<i64>(base));
      }
    }
    return label;
  }

  void write_block(const PlacedBlock& placed) {
    const BlockId id = placed.id;
    // Offset 0 in an exception table means that there is no landing pad.
    if (graph_.blocks[id].is_landing_pad && code_.chunk_is_empty()) {
      code_.stand_for(graph_.blocks[id].address);
      isa_.write_nops(code_.out().bytes, isa_.conventions().shortest_instruction);
    }
    code_.bind(label_of(id));
    const Probes::InBlock probe = probes_ == nullptr ? Probes::InBlock{} : probes_->blocks[id];
    next_copied_address_ = 0;
    for (InstructionId i = graph_.blocks[id].first_instruction; i <= graph_.last_id(id); ++i) {
      if (i == probe.before) write_block_counter(probe, graph_.instructions[i].address);
      if (i == graph_.last_id(id) && probe.counts_target) write_target_probe(graph_.instructions[i]);
      write_instruction(id, i);
    }
    if (probe.before == graph_.last_id(id) + 1) write_block_counter(probe, graph_.last(id).address);
    write_exit(placed, probe);
  }

  void stand_for(u64 address) {
    code_.stand_for(address);
    next_copied_address_ = 0;
  }

  void write_block_counter(const Probes::InBlock& probe, u64 origin) {
    stand_for(origin);
    isa_.increment(code_, counter(probe.counter), probe.flags_are_live);
  }

  void write_target_probe(const Instruction& transfer) {
    stand_for(transfer.address);
    isa_.count_target(code_, bytes_at(transfer.address), transfer,
                      transfer.address - program_.elf().image_start());
  }

  void write_instruction(BlockId block, InstructionId id) {
    const Instruction& instruction = graph_.instructions[id];
    if (instruction.is_nop || instruction.flow == Flow::Jump || instruction.flow == Flow::Branch) return;
    if (redirects_.empty()) return copy_instruction(instruction);
    if (const auto redirect = redirects_.find(id); redirect != redirects_.end()) {
      const auto& [dispatch, table] = redirect->second;
      stand_for(instruction.address);
      if (dispatch->helper != no_register) {
        isa_.look_up(code_, bytes_at(instruction.address), {table, dispatch->scratch, dispatch->helper});
      } else {
        isa_.redirect_load(code_, bytes_at(instruction.address),
                           {dispatch->table.copy_start, table, dispatch->scratch, dispatch->anchor});
      }
      if (dispatch->scratch == no_register) return;
    }
    if (replaced_.contains(id)) return;
    const Dispatch* dispatch = instruction.flow == Flow::IndirectJump ? graph_.dispatch_of(block) : nullptr;
    if (dispatch == nullptr || dispatch->scratch == no_register) return copy_instruction(instruction);
    stand_for(instruction.address);
    isa_.jump_through(code_, bytes_at(instruction.address), dispatch->scratch);
  }

  void copy_instruction(const Instruction& instruction) {
    const bool takes_address = instruction.use == Use::Address || instruction.use == Use::AddressPart;
    if (instruction.changes_when_moved) {
      stand_for(instruction.address);
      return isa_.write_moved(
          code_, bytes_at(instruction.address), instruction,
          takes_address ? Target::pointer(instruction.target) : Target::original(instruction.target));
    }
    if (instruction.address != next_copied_address_) code_.copy_of(instruction.address);
    next_copied_address_ = instruction.end();
    Chunk& out = code_.out();
    const auto add = [&](Fixup fixup) {
      fixup.offset += out.bytes.size();
      out.fixups.push_back(fixup);
    };
    if (instruction.flow == Flow::Call) add(isa_.retarget(instruction, Target::code(instruction.target)));
    if (takes_address) add(isa_.retarget(instruction, Target::pointer(instruction.target)));
    if (instruction.use == Use::Access) add(isa_.retarget(instruction, Target::original(instruction.target)));
    if (instruction.constant_field != 0 && !program_.elf().is_position_independent() &&
        program_.functions().starting_at(instruction.constant) != no_id) {
      add(isa_.replace_constant(instruction, Target::pointer(instruction.constant)));
    }
    out.bytes.append(bytes_at(instruction.address).first(instruction.size));
  }

  // A signal handler may step over a trap. The graph has no edge for that, so the old code may have to serve.
  void write_way_past_trap(const Instruction& trap) {
    const BlockId next = graph_.block_at(trap.end());
    if (next == no_id) return;
    stand_for(trap.address);
    code_.jump(target_of({next, trap.end()}));
  }

  void write_exit(const PlacedBlock& placed, const Probes::InBlock& probe) {
    const Instruction& last = graph_.last(placed.id);
    if (last.flow == Flow::Trap) return write_way_past_trap(last);
    if (placed.branch != nullptr) {
      stand_for(last.address);
      const bool is_inverted = placed.branch->kind == Edge::Kind::FallThrough;
      code_.branch(isa_.condition(bytes_at(last.address), last, is_inverted),
                   route_branch(placed.id, *placed.branch));
    }
    if (placed.onward == nullptr) return;
    const Edge& edge = *placed.onward;
    if (!placed.needs_jump && !probe.checks_thread && counter_of(edge) == no_id) return;
    // The last instruction may have changed the frame, unless it is a branch.
    stand_for(edge.kind == Edge::Kind::FallThrough && edge.to != no_id ? edge.address : last.address);
    // longjmp comes back after a call with an indirect jump.
    if (last.is_call()) write_marker_of(edge.to);
    if (probe.checks_thread) isa_.check_thread(code_, !last.is_call());
    if (counter_of(edge) != no_id) {
      isa_.increment(code_, counter(counter_of(edge)), probes_->flags_are_live_on_edge[graph_.id_of(edge)]);
    }
    if (placed.needs_jump) code_.jump(target_of(arrangement_.destination(edge)));
  }

  FunctionCopy finish(Assembly assembly) const {
    FunctionCopy copy{.function = graph_.function, .cie = graph_.cie};
    copy.counter_count = probes_ == nullptr ? 0 : probes_->counter_count;
    for (size_t chunk = 0; chunk < assembly.chunks.size(); ++chunk) {
      for (Fixup& fixup : assembly.chunks[chunk].fixups) {
        if (fixup.target_kind == Target::Kind::Label) {
          fixup.target_value = FunctionCopy::pack(assembly.labels[fixup.target_value]);
        }
      }
      copy.chunks[chunk] = std::move(assembly.chunks[chunk]);
    }
    for (const EntryLabels& entry : entries_) {
      const auto patch = std::ranges::find(arrangement_.patches, entry.block, &Patch::block);
      copy.entries.push_back({graph_.blocks[entry.block].address, assembly.labels[entry.direct.value],
                              assembly.labels[entry.exposed.value],
                              patch == arrangement_.patches.end() ? 0 : patch->start});
    }
    for (const Fragment fragment : fragments) {
      const u32 size = copy.chunks[fragment].bytes.size();
      if (size == 0) continue;
      const std::span<const Span> spans = assembly.spans[fragment];
      copy.unwind_instructions[fragment] = write_unwind_instructions(program_, graph_, spans, size);
      if (!graph_.exceptions) continue;
      const auto pad_offset = [&](u64 pad) {
        const auto found = pads_[fragment].find(pad);
        return found == pads_[fragment].end() ? 0 : assembly.labels[found->second.value].offset;
      };
      copy.chunks[FunctionCopy::HotExceptions + u8{fragment}] =
          write_exception_table(*graph_.exceptions, spans, size, pad_offset);
    }
    return copy;
  }

  struct EntryLabels {
    BlockId block;
    Target direct;
    Target exposed;
  };

  const Program& program_;
  const Isa& isa_;
  const Graph& graph_;
  const Arrangement& arrangement_;
  const Probes* probes_;
  Assembler code_;
  const u64 first_label_;
  std::vector<u8> fragment_of_;
  std::array<std::vector<Stub>, 2> stubs_;
  std::array<absl::flat_hash_map<u64, Target>, 2> pads_;  // by the original's address
  absl::flat_hash_map<InstructionId, std::pair<const Dispatch*, Target>> redirects_;  // by load
  absl::flat_hash_set<InstructionId> replaced_;
  std::array<absl::flat_hash_map<u64, Target>, 2> exits_;  // by the destination's old address
  absl::InlinedVector<EntryLabels, 1> entries_;
  u64 next_copied_address_ = 0;
};

}  // namespace

FunctionCopy copy_function(const Program& program, const Graph& graph, const Arrangement& arrangement,
                           const Probes* probes) {
  return Copier(program, graph, arrangement, probes).copy();
}

}  // namespace temper
