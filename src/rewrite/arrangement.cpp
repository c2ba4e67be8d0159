#include "rewrite/arrangement.h"

#include <algorithm>
#include <random>

#include "layout/ext_tsp.h"

namespace temper {
namespace {

constexpr int longest_jump_chain = 8;

// The edge by which a block is left, if that is all that the block does.
const Edge* sole_effect(const Graph& graph, BlockId id) {
  const std::span<const Instruction> body = graph.instructions_of(id);
  const bool jumps = body.back().flow == Flow::Jump;
  const bool is_empty = std::ranges::all_of(body.first(body.size() - (jumps ? 1 : 0)),
                                            [](const Instruction& i) { return i.is_nop; });
  return is_empty ? graph.edges_of(id).data() : nullptr;
}

class Arranger {
 public:
  Arranger(const Graph& graph, std::vector<Patch> patches, int jumps_to_skip)
      : graph_(graph), is_needed_(graph.blocks.size()) {
    result_.patches = std::move(patches);
    for (BlockId id = 0; id < graph.blocks.size(); ++id) {
      Destination destination{id, graph.blocks[id].address};
      for (int skipped = 0; skipped < jumps_to_skip && destination.block != no_id; ++skipped) {
        const Edge* edge = sole_effect(graph, destination.block);
        if (edge == nullptr) break;
        destination = {edge->to, edge->address};
      }
      result_.forward.push_back(destination);
    }
    find_needed_blocks();
  }

  Destination destination(const Edge& edge) const { return result_.destination(edge); }

  // Whether anything still leads to the block.
  bool is_needed(BlockId id) const { return is_needed_[id]; }

  // A patch destroys the blocks under it, so these cannot be used in the old code. From afar, none can.
  std::vector<bool> patched_blocks(const Program& program) const {
    std::vector<bool> is_patched(graph_.blocks.size(), program.copies_are_far());
    for (const Patch& patch : result_.patches) {
      for (BlockId id = patch.block; id < graph_.blocks.size() && graph_.blocks[id].address < patch.end;
           ++id) {
        is_patched[id] = true;
      }
    }
    return is_patched;
  }

  // The blocks of an exclusive pair go wherever its first one does.
  void place(Fragment fragment, BlockId id) {
    if (graph_.blocks[id].is_inside_exclusive_pair) return;
    do {
      result_.placed[fragment].push_back({id++});
    } while (id < graph_.blocks.size() && graph_.blocks[id].is_inside_exclusive_pair);
  }

  // `edge_counts` may be empty.
  Arrangement finish(std::span<const u64> edge_counts) {
    for (std::vector<PlacedBlock>& placed : result_.placed) {
      for (size_t i = 0; i < placed.size(); ++i) {
        plan_exit(placed[i], i + 1 < placed.size() ? placed[i + 1].id : no_id, edge_counts);
      }
    }
    return std::move(result_);
  }

 private:
  void find_needed_blocks() {
    std::vector<BlockId> pending;
    const auto need = [&](BlockId id) {
      if (id == no_id || is_needed_[id]) return;
      is_needed_[id] = true;
      pending.push_back(id);
    };
    need(graph_.entry);
    for (const BlockId id : old_ways_in(graph_)) need(id);
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      if (graph_.blocks[id].is_landing_pad) need(id);
    }
    while (!pending.empty()) {
      const BlockId id = pending.back();
      pending.pop_back();
      for (const Edge& edge : graph_.edges_of(id)) need(destination(edge).block);
    }
  }

  void plan_exit(PlacedBlock& block, BlockId next, std::span<const u64> edge_counts) const {
    const auto leads_to_next = [&](const Edge* edge) {
      return next != no_id && destination(*edge).block == next;
    };
    const Flow flow = graph_.last(block.id).flow;
    if (flow == Flow::IndirectJump) return;
    block.onward = graph_.edge(block.id, flow == Flow::Jump ? Edge::Kind::Taken : Edge::Kind::FallThrough);
    if (flow == Flow::Branch) {
      block.branch = graph_.edge(block.id, Edge::Kind::Taken);
      const bool onward_is_hotter = !edge_counts.empty() && edge_counts[graph_.id_of(*block.onward)] >
                                                                edge_counts[graph_.id_of(*block.branch)];
      if (!leads_to_next(block.onward) && (leads_to_next(block.branch) || onward_is_hotter)) {
        std::swap(block.branch, block.onward);
      }
    }
    block.needs_jump = block.onward != nullptr && !leads_to_next(block.onward);
  }

  const Graph& graph_;
  Arrangement result_;
  std::vector<bool> is_needed_;
};

u32 size_when_copied(const Graph& graph, BlockId id) {
  u32 size = 0;
  for (const Instruction& instruction : graph.instructions_of(id)) {
    if (!instruction.is_nop && instruction.flow != Flow::Jump) size += instruction.size;
  }
  return size;
}

// `hot` starts with the entry.
std::vector<BlockId> order_hot_blocks(const Graph& graph, const GraphCounts& counts, const Arranger& arranger,
                                      std::vector<BlockId> hot) {
  if (hot.size() <= 2) return hot;
  WeightedGraph weighted;
  std::vector<u32> node_of(graph.blocks.size(), no_id);
  for (const BlockId id : hot) {
    node_of[id] = weighted.nodes.size();
    weighted.nodes.push_back({size_when_copied(graph, id), counts.blocks[id]});
  }
  for (const BlockId id : hot) {
    // An indirect jump costs the same wherever its target is.
    if (graph.last(id).flow == Flow::IndirectJump) continue;
    for (const Edge& edge : graph.edges_of(id)) {
      const BlockId to = arranger.destination(edge).block;
      const u64 count = counts.edges[graph.id_of(edge)];
      if (to != no_id && node_of[to] != no_id) weighted.edges.push_back({node_of[id], node_of[to], count});
    }
  }
  std::vector<BlockId> order = order_blocks(weighted);
  for (BlockId& id : order) id = hot[id];
  return order;
}

// Extends `marked` to every block from which a marked one can be reached.
void mark_ancestors(const Graph& graph, std::vector<bool>& marked) {
  std::vector<std::pair<BlockId, BlockId>> sources_by_target;
  std::vector<BlockId> pending;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (marked[id]) {
      pending.push_back(id);
      continue;
    }
    for (const Edge& edge : graph.edges_of(id)) sources_by_target.emplace_back(edge.to, id);
  }
  std::ranges::sort(sources_by_target);
  while (!pending.empty()) {
    const BlockId target = pending.back();
    pending.pop_back();
    auto link = std::ranges::lower_bound(sources_by_target, std::pair(target, BlockId{0}));
    for (; link != sources_by_target.end() && link->first == target; ++link) {
      if (!marked[link->second]) pending.push_back(link->second);
      marked[link->second] = true;
    }
  }
}

Arrangement keep_compilers_order(const Program& program, const Graph& graph, std::vector<Patch> patches) {
  Arranger arranger(graph, std::move(patches), 0);
  const Function& main_part = program.functions()[graph.function];
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (arranger.is_needed(id)) arranger.place(main_part.contains(graph.blocks[id].address) ? Hot : Cold, id);
  }
  return arranger.finish({});
}

// The hot blocks that are in a loop of hot blocks, or lead to one.
std::vector<bool> leading_to_hot_loop(const Graph& graph, const GraphCounts& counts) {
  enum Visit : u8 { Unseen, Open, Closed };
  std::vector<Visit> visits(graph.blocks.size());
  std::vector<bool> leads(graph.blocks.size());
  std::vector<std::pair<BlockId, u32>> path;  // with the next edge of each
  for (BlockId root = 0; root < graph.blocks.size(); ++root) {
    if (counts.blocks[root] != 0 && visits[root] == Unseen) path.emplace_back(root, 0);
    while (!path.empty()) {
      const auto [id, next] = path.back();
      visits[id] = next < graph.blocks[id].edge_count ? Open : Closed;
      if (visits[id] == Closed) {
        path.pop_back();
        continue;
      }
      const BlockId to = graph.edges_of(id)[next].to;
      if (to != no_id && counts.blocks[to] != 0 && visits[to] == Unseen) {
        path.emplace_back(to, 0);
        continue;
      }
      ++path.back().second;
      if (to != no_id && (visits[to] == Open || leads[to])) leads[id] = true;
    }
  }
  return leads;
}

}  // namespace

Arrangement arrange_by_profile(const Program& program, const Graph& graph, const GraphCounts& counts) {
  // Bare samples say which functions matter, but too little of which way branches go.
  if (counts.samples != 0) {
    return keep_compilers_order(program, graph, plan_patches(program, graph, old_ways_in(graph)));
  }
  Arranger arranger(graph, plan_patches(program, graph, old_ways_in(graph)), longest_jump_chain);
  std::vector<BlockId> hot{graph.entry};
  std::vector<bool> is_hot(graph.blocks.size());
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    is_hot[id] = id == graph.entry || (counts.blocks[id] != 0 && arranger.is_needed(id));
    if (is_hot[id] && id != graph.entry) hot.push_back(id);
  }
  for (const BlockId id : order_hot_blocks(graph, counts, arranger, std::move(hot))) arranger.place(Hot, id);

  // Other cold blocks stay behind: the call that reaches one finishes in the old code, and soon.
  std::vector<bool> leads_to_loop = leading_to_hot_loop(graph, counts);
  mark_ancestors(graph, leads_to_loop);
  const std::vector<bool> is_patched = arranger.patched_blocks(program);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (!is_hot[id] && arranger.is_needed(id) && (leads_to_loop[id] || is_patched[id])) {
      arranger.place(Cold, id);
    }
  }
  return arranger.finish(counts.edges);
}

Arrangement arrange_at_random(const Program& program, const Graph& graph, u64 seed) {
  std::mt19937_64 random(seed ^ (program.functions()[graph.function].address * 0x9e3779b97f4a7c15));
  Arranger arranger(graph, plan_patches(program, graph, old_ways_in(graph)), longest_jump_chain);
  std::vector<BlockId> order;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (id != graph.entry && arranger.is_needed(id)) order.push_back(id);
  }
  std::ranges::shuffle(order, random);
  const std::vector<bool> is_patched = arranger.patched_blocks(program);
  const bool leaves_some_behind = random() % 8 == 0;
  arranger.place(Hot, graph.entry);
  for (const BlockId id : order) {
    if (leaves_some_behind && !is_patched[id] && random() % 8 == 0) continue;
    arranger.place(random() % 4 == 0 ? Cold : Hot, id);
  }
  return arranger.finish({});
}

Arrangement arrange_unchanged(const Program& program, const Graph& graph) {
  return keep_compilers_order(program, graph, plan_sealing_patches(program, graph));
}

}  // namespace temper
