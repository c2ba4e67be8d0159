#include "profile/graph_counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/parallel.h"
#include "base/terminal.h"

namespace temper {
namespace {

class Counter {
 public:
  explicit Counter(const Graph& graph)
      : graph_(graph), inflow_(graph.blocks.size()), outflow_(graph.blocks.size()) {
    counts_.blocks.resize(graph.blocks.size());
    counts_.edges.resize(graph.edges.size());
    counts_.edge_mispredictions.resize(graph.edges.size());
    counts_.edge_is_given.resize(graph.edges.size());
  }

  void add_arrivals(std::span<const Transfer> arrivals) {
    counts_.arrivals = arrivals;
    for (const Transfer& arrival : arrivals) arrive(arrival.to, arrival.count);
  }

  void add(const Transfer& transfer) {
    counts_.total = add_counts(counts_.total, transfer.count);
    const BlockId block = graph_.block_containing(transfer.from);
    if (!graph_.blocks.empty() && !add_call(block, transfer) && !add_edge(block, transfer)) {
      counts_.unmatched = add_counts(counts_.unmatched, transfer.count);
    }
  }

  // A sample just before or after a direct call is a sign that the call is made.
  void add(const AddressCount& sample) {
    counts_.samples = add_counts(counts_.samples, sample.count);
    const BlockId block = graph_.block_containing(sample.address);
    if (block == no_id) return;
    for (const BlockId near : {block - 1, block}) {
      if (near == no_id || graph_.last(near).flow != Flow::Call) continue;
      counts_.calls.push_back({near, graph_.last(near).target, sample.count, 0});
    }
  }

  GraphCounts finish() {
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      counts_.blocks[id] = std::max(inflow_[id], outflow_[id]);
      fill_in_onward_edge(id);
    }
    return std::move(counts_);
  }

 private:
  void arrive(u64 address, u64 count) {
    const BlockId block = graph_.block_containing(address);
    if (block == no_id) return;
    inflow_[block] = add_counts(inflow_[block], count);
    if (block == graph_.entry) counts_.executions = add_counts(counts_.executions, count);
  }

  bool add_call(BlockId block, const Transfer& transfer) {
    const Instruction& last = graph_.last(block);
    if (transfer.from != last.address) return false;
    if (last.flow == Flow::Return) return true;
    const bool is_unknown = transfer.to == 0;
    const bool is_call = (last.flow == Flow::Call && (is_unknown || transfer.to == last.target)) ||
                         (last.flow == Flow::IndirectCall && transfer.to != last.end()) ||
                         (last.flow == Flow::IndirectJump && find_edge(block, transfer.to) == nullptr);
    if (!is_call) return false;
    const u64 target = last.flow == Flow::Call ? last.target : transfer.to;
    counts_.calls.push_back({block, target, transfer.count, transfer.mispredictions});
    outflow_[block] = add_counts(outflow_[block], transfer.count);
    arrive(transfer.to, transfer.count);
    return true;
  }

  // BOLT names the first instruction after any no-ops.
  u64 skip_nops(u64 address) const {
    for (InstructionId id = graph_.instruction_at(address);
         id < graph_.instructions.size() && graph_.instructions[id].is_nop; ++id) {
      address = graph_.instructions[id].end();
    }
    return address;
  }

  const Edge* find_edge(BlockId block, u64 target) const {
    const std::span<const Edge> edges = graph_.edges_of(block);
    if (graph_.last(block).flow == Flow::IndirectJump) {
      const auto edge = std::ranges::lower_bound(edges, target, {}, &Edge::address);
      return edge != edges.end() && edge->address == target ? &*edge : nullptr;
    }
    for (const Edge& edge : edges) {
      if (edge.address == target || (target == 0 && edge.to == no_id)) return &edge;
    }
    for (const Edge& edge : edges) {
      if (skip_nops(edge.address) == target) return &edge;
    }
    return nullptr;
  }

  // Other tools do not end a block at a call, and may name any of its instructions as the source.
  bool add_edge(BlockId block, const Transfer& transfer) {
    for (;; ++block) {
      if (const Edge* edge = find_edge(block, transfer.to)) {
        counts_.edge_is_given[graph_.id_of(*edge)] = true;
        set_edge(block, *edge, transfer.count, transfer.mispredictions);
        return true;
      }
      if (transfer.to >= transfer.from && transfer.to < graph_.last(block).end()) return true;
      const Edge* onward = graph_.edge(block, Edge::Kind::FallThrough);
      const bool next_follows = block + 1 < graph_.blocks.size() && !graph_.blocks[block + 1].is_target;
      if (onward == nullptr || !next_follows) return false;
    }
  }

  void set_edge(BlockId block, const Edge& edge, u64 count, u64 mispredictions) {
    const u32 id = graph_.id_of(edge);
    counts_.edges[id] = add_counts(counts_.edges[id], count);
    counts_.edge_mispredictions[id] = add_counts(counts_.edge_mispredictions[id], mispredictions);
    if (edge.to != no_id) inflow_[edge.to] = add_counts(inflow_[edge.to], count);
    if (!graph_.last(block).is_call()) outflow_[block] = add_counts(outflow_[block], count);
  }

  // fdata has no line for a return into the middle of what BOLT calls a block.
  void fill_in_onward_edge(BlockId block) {
    const Flow flow = graph_.last(block).flow;
    const Edge* edge = graph_.edge(block, flow == Flow::Jump ? Edge::Kind::Taken : Edge::Kind::FallThrough);
    if (edge == nullptr || counts_.edge_is_given[graph_.id_of(*edge)] ||
        (edge->to == no_id && flow != Flow::Jump)) {
      return;
    }
    u64 count = counts_.blocks[block] - (flow == Flow::Branch ? outflow_[block] : 0);
    const bool only_source = edge->to != no_id && !graph_.blocks[edge->to].is_target;
    if (only_source && outflow_[edge->to] != 0) count = outflow_[edge->to];
    set_edge(block, *edge, count, 0);
  }

  const Graph& graph_;
  GraphCounts counts_;
  std::vector<u64> inflow_;
  std::vector<u64> outflow_;
};

}  // namespace

double check_match(const Program& program, const std::string& source, u64 unmatched, u64 total) {
  const double share = total == 0 ? 0 : static_cast<double>(unmatched) / static_cast<double>(total);
  if (share > 0.5) {
    throw Error(source,
                fmt::format("{:.0f}% of the counts fit no code in {}", 100 * share, program.elf().path()),
                "it is for another program or build, so profile this one");
  }
  return share;
}

ProfiledFunctions::ProfiledFunctions(const Program& program, const Profile& profile, std::string source)
    : program_(program), profile_(profile), source_(std::move(source)) {
  const Functions& functions = program.functions();
  std::vector<bool> is_touched(functions.size());
  std::vector<u32> arrival_counts(functions.size());
  std::vector<std::pair<FunctionId, const Transfer*>> arriving;
  for (const Transfer& transfer : profile.transfers) {
    if (transfer.count == 0) continue;
    const FunctionId from = functions.owner_of(transfer.from);
    const FunctionId to = functions.owner_of(transfer.to);
    if (from != no_id) is_touched[from] = true;
    if (to == no_id || to == from) continue;
    is_touched[to] = true;
    ++arrival_counts[to];
    arriving.emplace_back(to, &transfer);
  }
  for (const AddressCount& sample : profile.samples) {
    if (const FunctionId id = functions.owner_of(sample.address); id != no_id) is_touched[id] = true;
  }
  std::ranges::sort(arriving);
  for (const auto& [to, transfer] : arriving) arrivals_.push_back(*transfer);
  first_arrival_.push_back(0);
  for (FunctionId id = 0; id < functions.size(); ++id) {
    if (!is_touched[id]) continue;
    ids_.push_back(id);
    first_arrival_.push_back(first_arrival_.back() + arrival_counts[id]);
  }
}

void ProfiledFunctions::for_each(
    absl::FunctionRef<void(size_t, const Graph&, const GraphCounts&)> visit) const {
  std::vector<u64> unmatched(ids_.size());
  parallel_for(ids_.size(), [&](size_t index) {
    const Graph graph = recover_graph(program_, ids_[index]);
    Counter counter(graph);
    counter.add_arrivals(std::span(arrivals_).subspan(first_arrival_[index],
                                                      first_arrival_[index + 1] - first_arrival_[index]));
    for (const FunctionId id : graph.parts) {
      const Function& part = program_.functions()[id];
      for (const Transfer& transfer : profile_.leaving(part.address, part.end())) counter.add(transfer);
      for (const AddressCount& sample : profile_.samples_in(part.address, part.end())) counter.add(sample);
    }
    const GraphCounts counts = counter.finish();
    unmatched[index] = counts.unmatched;
    visit(index, graph, counts);
  });
  const u64 all_unmatched =
      std::accumulate(unmatched.begin(), unmatched.end(), profile_.unmatched, add_counts);
  const double share =
      check_match(program_, source_, all_unmatched, add_counts(profile_.total(), profile_.unmatched));
  if (share >= 0.001) {
    warn(fmt::format("{}: {:.1f}% of the counts fit no code in {} and are left out", source_, 100 * share,
                     program_.elf().path()));
  }
}

}  // namespace temper
