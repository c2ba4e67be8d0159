// Flow into a block equals flow out, so the arcs of a spanning tree need no counter. Control can leave for
// good, or come back twice, at any call, so a call and its return are separate arcs to and from the outside.
#include "rewrite/probes.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "program/liveness.h"
#include "runtime/counts_format.h"

namespace temper {
namespace {

constexpr BlockId outside = no_id;
constexpr int deepest_loop = 8;

struct Arc {
  ArcKind kind;
  BlockId source;
  BlockId target;
  u64 from = 0;
  u64 to = 0;
  const Edge* edge = nullptr;  // the one whose code can hold the counter
  u64 cost = 0;                // of counting it; the tree takes the costliest
  bool is_counted = true;
};

class ProbePlanner {
 public:
  ProbePlanner(const Program& program, const Graph& graph, const std::vector<bool>& stays)
      : program_(program),
        graph_(graph),
        stays_(stays),
        shares_flags_(std::ranges::any_of(
            graph.parts, [&](FunctionId id) { return program.functions()[id].shares_flags; })),
        in_degree_(graph.blocks.size()),
        out_degree_(graph.blocks.size()) {
    probes_.blocks.resize(graph.blocks.size());
    probes_.edge_counters.assign(graph.edges.size(), no_id);
    probes_.flags_are_live_on_edge.resize(graph.edges.size());
  }

  Probes plan(const Arrangement& arrangement) {
    find_live_flags();
    add_arrivals();
    for (const Fragment fragment : fragments) {
      for (const PlacedBlock& block : arrangement.placed[fragment]) add_departures(block.id);
    }
    estimate_costs();
    choose_tree();
    u64 address = program_.functions()[graph_.function].address;
    for (const Arc& arc : arcs_) {
      if (arc.is_counted) place_counter(arc);
      write(arc, address);
    }
    return std::move(probes_);
  }

 private:
  // A TLS descriptor's function keeps the registers that stand for flags on AArch64.
  bool destroys_flags(const Instruction& call) const {
    return call.flow == Flow::Call ||
           (call.flow == Flow::IndirectCall && !program_.data().has_tls_descriptors);
  }

  void find_live_flags() {
    std::vector<BlockEffect> effects(graph_.blocks.size());
    const bool has_reader =
        std::ranges::any_of(graph_.instructions, [](const Instruction& i) { return i.reads_flags; });
    for (BlockId id = 0; id < effects.size(); ++id) {
      // A signal handler may step over a trap, for which there is no edge.
      effects[id].reads = has_reader && graph_.last(id).flow == Flow::Trap ? 1 : 0;
      for (const Edge& edge : graph_.edges_of(id)) {
        effects[id].reads |= enters_other_code_midway(program_, edge) ? 1 : 0;
      }
      const std::span<const Instruction> body = graph_.instructions_of(id);
      for (const Instruction& instruction : std::views::reverse(body)) {
        effects[id].prepend(instruction.reads_flags,
                            instruction.replaces_flags || destroys_flags(instruction));
      }
      effects[id].reads |= shares_flags_ ? 1 : 0;
    }
    live_flags_ = solve_liveness(graph_, effects);
    for (BlockId id = 0; id < effects.size(); ++id) {
      probes_.blocks[id].flags_are_live_at_start = live_flags_[id] != 0;
    }
  }

  void add(const Arc& arc) {
    arcs_.push_back(arc);
    if (arc.source != outside) ++out_degree_[arc.source];
    if (arc.target != outside) ++in_degree_[arc.target];
  }

  void add_arrivals() {
    const std::vector<BlockId> ways = old_ways_in(graph_);
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      if (id == graph_.entry || graph_.blocks[id].is_landing_pad || std::ranges::binary_search(ways, id)) {
        add({ArcKind::Arrival, outside, id, 0, graph_.blocks[id].address});
      }
    }
  }

  bool may_change_thread(const Instruction& call) const {
    if (call.flow != Flow::Call) return true;
    const FunctionId callee = program_.functions().containing(call.target);
    return callee == no_id || stays_[callee] || program_.functions()[callee].may_return_from_elsewhere;
  }

  void add_departures(BlockId id) {
    const Instruction& last = graph_.last(id);
    const Dispatch* dispatch = last.flow == Flow::IndirectJump ? graph_.dispatch_of(id) : nullptr;
    const bool has_known_edges = last.flow == Flow::Next || last.flow == Flow::Jump ||
                                 last.flow == Flow::Branch ||
                                 (dispatch != nullptr && dispatch->is_redirected);
    if (has_known_edges) {
      for (const Edge& edge : graph_.edges_of(id)) {
        add({ArcKind::Transfer, id, edge.to, last.address, edge.address, &edge});
      }
      return;
    }
    const bool is_indirect = last.flow == Flow::IndirectCall || last.flow == Flow::IndirectJump;
    const ArcKind kind = is_indirect               ? ArcKind::Indirect
                         : last.flow == Flow::Call ? ArcKind::Transfer
                                                   : ArcKind::Silent;
    add({kind, id, outside, last.address, last.target});
    probes_.blocks[id].counts_target = is_indirect;
    probes_.target_site_count += is_indirect ? 1 : 0;
    if (const Edge* next = graph_.edge(id, Edge::Kind::FallThrough); next != nullptr && next->to != no_id) {
      add({ArcKind::Continuation, outside, next->to, last.address, next->address, next});
      probes_.blocks[id].checks_thread = may_change_thread(last);
    }
  }

  // A block's depth is the number of loops, seen as backward branches, that span it.
  std::vector<int> loop_depths() const {
    std::vector<BlockId> loop_end(graph_.blocks.size(), no_id);
    for (const Arc& arc : arcs_) {
      if (arc.source != outside && arc.target <= arc.source) loop_end[arc.target] = arc.source;
    }
    std::vector<int> depths(graph_.blocks.size() + 1);
    for (BlockId head = 0; head < loop_end.size(); ++head) {
      if (loop_end[head] == no_id) continue;
      ++depths[head];
      --depths[loop_end[head] + 1];
    }
    std::partial_sum(depths.begin(), depths.end(), depths.begin());
    return depths;
  }

  // The one arc into such a block is always in the tree, so nothing is counted between the load and the
  // store.
  bool is_exclusive(BlockId id) const { return id != outside && graph_.blocks[id].is_inside_exclusive_pair; }

  BlockId block_that_counts(const Arc& arc) const {
    if (arc.target != outside && in_degree_[arc.target] == 1) return arc.target;
    return arc.source != outside && out_degree_[arc.source] == 1 && !is_exclusive(arc.source) ? arc.source
                                                                                              : no_id;
  }

  void estimate_costs() {
    const std::vector<int> depths = loop_depths();
    const auto depth = [&](BlockId id) {
      return id == outside ? deepest_loop : std::min(depths[id], deepest_loop);
    };
    for (Arc& arc : arcs_) {
      if (is_exclusive(arc.target)) {
        arc.cost = ~u64{0};
        continue;
      }
      // Calls and entries are counted if at all possible: a kill must not make one up.
      const bool is_call = arc.target == outside && arc.kind != ArcKind::Silent;
      if (is_call || (arc.kind == ArcKind::Arrival && arc.target == graph_.entry)) continue;
      arc.cost = u64{4} << (3 * std::min(depth(arc.source), depth(arc.target)));
      if (arc.source != outside) arc.cost = arc.cost / std::min(out_degree_[arc.source], 4U);
      if (block_that_counts(arc) != no_id || arc.edge == nullptr) continue;
      if (arc.edge->kind != Edge::Kind::FallThrough) arc.cost *= 3;
      if (arc.target != outside && live_flags_[arc.target] != 0) arc.cost *= 4;
    }
  }

  static u32 node_of(BlockId id) { return id == outside ? 0 : id + 1; }

  void choose_tree() {
    std::vector<u32> leader(graph_.blocks.size() + 1);
    std::iota(leader.begin(), leader.end(), 0);
    const auto find = [&](u32 node) {
      while (leader[node] != node) node = leader[node] = leader[leader[node]];
      return node;
    };
    std::vector<std::pair<u64, u32>> by_cost(arcs_.size());
    for (u32 i = 0; i < arcs_.size(); ++i) by_cost[i] = {~arcs_[i].cost, i};
    std::ranges::sort(by_cost);
    for (const auto& [inverse_cost, index] : by_cost) {
      Arc& arc = arcs_[index];
      const u32 source = find(node_of(arc.source));
      const u32 target = find(node_of(arc.target));
      arc.is_counted = source == target;
      leader[source] = target;
    }
  }

  // The counter goes after the landing marker, and if need be just before the flags are replaced.
  void place_in_block(BlockId id, u32 counter) {
    const Block& block = graph_.blocks[id];
    const bool has_marker = graph_.instructions[block.first_instruction].is_landing_marker;
    Probes::InBlock& probe = probes_.blocks[id];
    probe.counter = counter;
    probe.before = block.first_instruction + (has_marker ? 1 : 0);
    probe.flags_are_live = live_flags_[id] != 0;
    for (InstructionId i = probe.before; probe.flags_are_live && i <= graph_.last_id(id); ++i) {
      if (!graph_.instructions[i].replaces_flags || graph_.instructions[i].reads_flags) continue;
      probe.before = i;
      probe.flags_are_live = false;
    }
  }

  void place_counter(const Arc& arc) {
    const u32 counter = probes_.counter_count++;
    if (const BlockId block = block_that_counts(arc); block != no_id) return place_in_block(block, counter);
    if (arc.edge == nullptr) {
      probes_.blocks[arc.target].arrival_counter = counter;
      return;
    }
    probes_.edge_counters[graph_.id_of(*arc.edge)] = counter;
    probes_.flags_are_live_on_edge[graph_.id_of(*arc.edge)] =
        arc.target == outside ? shares_flags_ || enters_other_code_midway(program_, *arc.edge)
                              : live_flags_[arc.target] != 0;
  }

  void write(const Arc& arc, u64& address) {
    ByteBuffer& out = probes_.arcs;
    out.uleb(static_cast<u64>(arc.kind) * 2 + (arc.is_counted ? 1 : 0));
    out.uleb(node_of(arc.source));
    out.uleb(node_of(arc.target));
    const auto write_address = [&](u64 next) {
      out.sleb(static_cast<i64>(next - std::exchange(address, next)));
    };
    if (has_source_address(arc.kind)) write_address(arc.from);
    if (has_target_address(arc.kind)) write_address(arc.to);
  }

  const Program& program_;
  const Graph& graph_;
  const std::vector<bool>& stays_;
  const bool shares_flags_;
  Probes probes_;
  std::vector<Arc> arcs_;
  std::vector<u32> in_degree_;
  std::vector<u32> out_degree_;
  std::vector<u32> live_flags_;
};

}  // namespace

Probes plan_probes(const Program& program, const Graph& graph, const Arrangement& arrangement,
                   const std::vector<bool>& stays) {
  return ProbePlanner(program, graph, stays).plan(arrangement);
}

}  // namespace temper
