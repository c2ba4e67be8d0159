#include "rewrite/dyno_stats.h"

namespace temper {

class DynoStats::Tally {
 public:
  Tally(const Program& program, const Graph& graph, const GraphCounts& counts)
      : program_(program), graph_(graph), counts_(counts) {}

  // Everything but the direct jump or branch at the block's end.
  void add_body(BlockId id, bool keeps_nops) {
    const u64 count = counts_.blocks[id];
    if (count == 0) return;
    for (const Instruction& instruction : graph_.instructions_of(id)) {
      if (instruction.flow == Flow::Jump || instruction.flow == Flow::Branch ||
          (instruction.is_nop && !keeps_nops)) {
        continue;
      }
      const Operation operation =
          program_.isa().operation(program_.code_at(instruction.address), instruction);
      add(Instructions, count);
      if (operation.reads_memory && instruction.flow != Flow::Return) add(Loads, count);
      if (operation.writes_memory && !instruction.is_call()) add(Stores, count);
    }
    const Instruction& last = graph_.last(id);
    const bool has_targets = !graph_.edges_of(id).empty();
    if (last.flow == Flow::Call) add_call(last.target, count);
    if (last.flow == Flow::IndirectJump && has_targets) {
      add(graph_.dispatch_of(id) != nullptr ? TableJumps : UnknownJumps, count);
    }
    if (last.flow == Flow::IndirectCall || (last.flow == Flow::IndirectJump && !has_targets)) {
      add(Calls, count);
      add(IndirectCalls, count);
    }
  }

  void add_branch(BlockId id, const Edge& taken, Destination destination, bool is_backward) {
    add(Instructions, counts_.blocks[id]);
    if (is_tail_call(destination)) return add_call(destination.address, count_of(taken));
    add(is_backward ? BackwardBranches : ForwardBranches, counts_.blocks[id]);
    add(is_backward ? TakenBackward : TakenForward, count_of(taken));
  }

  void add_jump(const Edge& edge, Destination destination) {
    add(Instructions, count_of(edge));
    if (is_tail_call(destination)) return add_call(destination.address, count_of(edge));
    add(Jumps, count_of(edge));
  }

  DynoStats stats;

 private:
  static bool is_tail_call(Destination destination) { return destination.block == no_id; }
  u64 count_of(const Edge& edge) const { return counts_.edges[graph_.id_of(edge)]; }
  void add(Field field, u64 count) { stats.fields_[field] = add_counts(stats.fields_[field], count); }

  // The stub's own indirect jump counts too.
  void add_call(u64 target, u64 count) {
    add(Calls, count);
    if (program_.plt_stub_at(target) == nullptr) return;
    for (const Field field : {PltCalls, Calls, IndirectCalls, Instructions, Loads}) add(field, count);
  }

  const Program& program_;
  const Graph& graph_;
  const GraphCounts& counts_;
};

DynoStats DynoStats::of_original(const Program& program, const Graph& graph, const GraphCounts& counts) {
  Tally tally(program, graph, counts);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    tally.add_body(id, true);
    const Edge* taken = graph.edge(id, Edge::Kind::Taken);
    if (taken == nullptr) continue;
    if (graph.last(id).flow == Flow::Jump) {
      tally.add_jump(*taken, {taken->to, taken->address});
    } else {
      tally.add_branch(id, *taken, {taken->to, taken->address}, taken->to <= id);
    }
  }
  return tally.stats;
}

DynoStats DynoStats::of_copy(const Program& program, const Graph& graph, const GraphCounts& counts,
                             const Arrangement& arrangement) {
  Tally tally(program, graph, counts);
  std::vector<bool> is_passed(graph.blocks.size());
  for (const Fragment fragment : fragments) {
    for (const PlacedBlock& block : arrangement.placed[fragment]) {
      is_passed[block.id] = true;
      tally.add_body(block.id, false);
      if (block.branch != nullptr) {
        const Destination destination = arrangement.destination(*block.branch);
        tally.add_branch(block.id, *block.branch, destination,
                         destination.block != no_id && is_passed[destination.block]);
      }
      if (block.needs_jump) tally.add_jump(*block.onward, arrangement.destination(*block.onward));
    }
  }
  return tally.stats;
}

void DynoStats::add(const DynoStats& other) {
  for (size_t i = 0; i < fields_.size(); ++i) fields_[i] = add_counts(fields_[i], other.fields_[i]);
}

std::vector<DynoStats::Row> DynoStats::rows() const {
  const u64 conditional = add_counts(fields_[ForwardBranches], fields_[BackwardBranches]);
  const u64 taken = add_counts(fields_[TakenForward], fields_[TakenBackward]);
  return {
      {"executed forward branches", fields_[ForwardBranches]},
      {"taken forward branches", fields_[TakenForward]},
      {"executed backward branches", fields_[BackwardBranches]},
      {"taken backward branches", fields_[TakenBackward]},
      {"executed unconditional branches", fields_[Jumps]},
      {"all function calls", fields_[Calls]},
      {"indirect calls", fields_[IndirectCalls]},
      {"PLT calls", fields_[PltCalls]},
      {"executed instructions", fields_[Instructions]},
      {"executed load instructions", fields_[Loads]},
      {"executed store instructions", fields_[Stores]},
      {"taken jump table branches", fields_[TableJumps]},
      {"taken unknown indirect branches", fields_[UnknownJumps]},
      {"total branches", add_counts(conditional, fields_[Jumps])},
      {"taken branches", add_counts(taken, fields_[Jumps])},
      {"non-taken conditional branches", conditional - taken},
      {"taken conditional branches", taken},
      {"all conditional branches", conditional},
  };
}

}  // namespace temper
