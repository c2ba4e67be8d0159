#include "rewrite/patches.h"

#include <algorithm>

#include "program/cold_parts.h"

namespace temper {
namespace {

enum class OldCode : u8 { MayRun, NeverRuns };

class PatchPlanner {
 public:
  PatchPlanner(const Program& program, const Graph& graph, OldCode old_code)
      : program_(program), graph_(graph) {
    for (const BlockId id : old_ways_in(graph)) landings_.push_back(graph.blocks[id].address);
    for (const Block& block : graph.blocks) {
      if (block.is_target && old_code == OldCode::MayRun) landings_.push_back(block.address);
    }
    for (BlockId id = 1; id < graph.blocks.size(); ++id) {
      // A signal handler may step over a trap.
      if (graph.last(id - 1).flow == Flow::Trap) landings_.push_back(graph.blocks[id].address);
    }
    for (const Dispatch& dispatch : graph.dispatches) add_doubtful_entries(dispatch.table);
    std::ranges::sort(landings_);
  }

  std::vector<Patch> plan(std::span<const BlockId> labels) {
    // Another function's jump table could lead anywhere into a fragment of it.
    if (starts_like_a_function(program_, graph_.function)) try_patch(graph_.entry);
    // A veneer's registers may be live at a label.
    if (program_.copies_are_far()) return std::move(patches_);
    for (const BlockId label : labels) try_patch(label);
    return std::move(patches_);
  }

 private:
  // Entries beyond a table's believed bounds keep their old targets.
  void add_doubtful_entries(const JumpTable& table) {
    for (u64 slot = table.copy_start; slot < table.copy_end; slot += table.entry_size) {
      if (slot < table.address || slot >= table.end) landings_.push_back(table.target_at(program_, slot));
    }
  }

  u64 end_of_room(u64 address) const {
    const Function& part = program_.functions()[program_.functions().containing(address)];
    const Instruction& last = graph_.last(graph_.block_containing(part.end() - 1));
    return part.end() + (last.may_continue() ? 0 : part.padding_after);
  }

  // Markers must stay, and each of several labels in a row has its own.
  u64 past_markers(InstructionId id) const {
    const std::vector<Instruction>& code = graph_.instructions;
    u64 address = code[id].address;
    for (; id < code.size() && code[id].address == address && code[id].is_landing_marker; ++id) {
      address = code[id].end();
    }
    return address;
  }

  void try_patch(BlockId block) {
    const Instruction& first = graph_.instructions_of(block).front();
    const u64 start = past_markers(graph_.blocks[block].first_instruction);
    const Isa& isa = program_.isa();
    const u64 end = start + (patch_needs_marker(program_, first) ? first.size : 0) +
                    (program_.copies_are_far() ? isa.conventions().veneer_size
                                               : isa.branch_size(always, distance_unknown));
    const auto landing = std::ranges::upper_bound(landings_, start);
    const bool is_landed_in = landing != landings_.end() && *landing < end;
    const bool is_taken =
        std::ranges::any_of(patches_, [&](const Patch& patch) { return patch.start == start; });
    if (end <= end_of_room(first.address) && !is_landed_in && !is_taken &&
        program_.references_into(start + 1, end).empty()) {
      patches_.push_back({block, start, end});
    }
  }

  const Program& program_;
  const Graph& graph_;
  std::vector<u64> landings_;
  std::vector<Patch> patches_;
};

}  // namespace

bool patch_needs_marker(const Program& program, const Instruction& first) {
  return first.implies_call_marker && program.demands_landing_markers();
}

std::vector<BlockId> old_ways_in(const Graph& graph) {
  std::vector<bool> is_way_in(graph.blocks.size());
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (graph.blocks[id].is_side_entry) is_way_in[id] = true;
    if (graph.last(id).flow != Flow::IndirectJump || !graph.blocks[id].is_reachable) continue;
    if (const Dispatch* dispatch = graph.dispatch_of(id); dispatch != nullptr && dispatch->is_redirected)
      continue;
    for (const Edge& edge : graph.edges_of(id)) {
      if (edge.to != no_id) is_way_in[edge.to] = true;
    }
  }
  std::vector<BlockId> ways;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (is_way_in[id] && id != graph.entry) ways.push_back(id);
  }
  return ways;
}

std::vector<Patch> plan_patches(const Program& program, const Graph& graph, std::span<const BlockId> labels) {
  return PatchPlanner(program, graph, OldCode::MayRun).plan(labels);
}

std::vector<Patch> plan_sealing_patches(const Program& program, const Graph& graph) {
  const std::vector<BlockId> ways = old_ways_in(graph);
  std::vector<Patch> patches = PatchPlanner(program, graph, OldCode::NeverRuns).plan(ways);
  return patches.size() == ways.size() + 1 ? patches : plan_patches(program, graph, ways);
}

}  // namespace temper
