// A branch stack is a stretch of the program's real path, so each branch and each run in it counts once.
//
// SPE samples each branch with the same chance. With the previous branch target, one execution of an edge can
// be seen by the sample of its own branch, and also by the sample of any later branch up to the next taken
// one. Counting each sighting would favour edges that start long runs. Instead the weights of all the
// sightings that an execution could have add up to one, whichever way the run goes on: a branch that is not
// taken keeps a share of the weight that is left and passes the rest on, and a taken one keeps it all. The
// shares are those that minimise the estimate's variance, given how often each later branch is taken.

#include "profile/attribution.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/parallel.h"
#include "program/graph.h"

namespace temper {
namespace {

// How much sightings weigh: see above.
struct Weighting {
  bool is_shared;    // if not, each weighs one
  double run_share;  // of the traces, those that come with a run
};

// A taken branch, as its target's function needs it.
struct Arrival {
  u64 to;
  u64 from;
  const BranchTrace* trace;
  bool is_return;
};

struct FunctionTraces {
  std::vector<const BranchTrace*> leaving;
  std::vector<Arrival> arriving;
  std::vector<Transfer> result;
};

u64 mispredictions_of(const BranchTrace& trace) { return trace.is_mispredicted ? trace.count : 0; }

// An edge that was seen at all has run.
u64 whole_count(double estimate, u64 mispredictions) {
  return std::max({static_cast<u64>(std::nearbyint(estimate)), mispredictions, u64{1}});
}

class FunctionAttributor {
 public:
  FunctionAttributor(const Graph& graph, Weighting weighting, std::vector<Transfer>& out)
      : graph_(graph), weighting_(weighting), out_(out), blocks_(graph.blocks.size()) {
    for (BlockId id = 0; id < blocks_.size(); ++id) {
      const Edge* onward = graph.edge(id, Edge::Kind::FallThrough);
      blocks_[id].runs_on = onward != nullptr && onward->to == id + 1 && !graph.last(id).is_call();
    }
  }

  void add_leaving(std::span<const BranchTrace* const> traces) {
    std::vector<BlockId> sources;
    for (const BranchTrace* trace : traces) sources.push_back(graph_.block_containing(trace->from));
    for (size_t i = 0; i < traces.size(); ++i) {
      if (sources[i] != no_id) note_outcome(blocks_[sources[i]], *traces[i]);
    }
    if (weighting_.is_shared) choose_shares();
    for (size_t i = 0; i < traces.size(); ++i) {
      if (sources[i] != no_id && traces[i]->start != 0) add_run(sources[i], *traces[i]);
    }
    for (BlockId id = 0; id < blocks_.size(); ++id) write_fall_through(id);
  }

  // After add_leaving.
  void add_arriving(std::span<Arrival> arrivals) {
    std::ranges::sort(arrivals, {},
                      [](const Arrival& arrival) { return std::pair(arrival.to, arrival.from); });
    while (!arrivals.empty()) {
      const size_t size =
          std::ranges::upper_bound(arrivals, arrivals[0].to, {}, &Arrival::to) - arrivals.begin();
      write_arrivals(arrivals.first(size));
      arrivals = arrivals.subspan(size);
    }
    if (weighting_.is_shared) write_unseen_arrivals();
  }

 private:
  struct BlockSums {
    bool runs_on = false;
    u64 taken = 0;
    u64 not_taken = 0;
    u64 not_taken_mispredictions = 0;
    // Of an estimate of the block's count that uses its own and later branches, for each execution.
    double variance = 1;
    // The weight of the block's own not-taken samples in its fall-through, and that of later ones.
    double kept = 1;
    double passed = 1;
    double passing_runs = 0;
    double starting_runs = 0;
    bool has_arrivals = false;
  };

  static void note_outcome(BlockSums& block, const BranchTrace& trace) {
    (trace.is_taken ? block.taken : block.not_taken) += trace.count;
    if (!trace.is_taken) block.not_taken_mispredictions += mispredictions_of(trace);
  }

  // The weight of an edge's own samples, against that of the runs through the block that it leads to.
  double own_share(const BlockSums& target) const {
    return target.variance / (weighting_.run_share + target.variance);
  }

  void choose_shares() {
    for (BlockId id = blocks_.size(); id-- > 0;) {
      BlockSums& block = blocks_[id];
      if (!block.runs_on) continue;
      const BlockSums& next = blocks_[id + 1];
      if (graph_.last(id).flow != Flow::Branch) {
        block.variance = next.variance;
        continue;
      }
      const double taken_share = (block.taken + 0.5) / (block.taken + block.not_taken + 1);
      block.kept = own_share(next);
      block.passed = 1 - block.kept;
      block.variance = taken_share + (1 - taken_share) * block.kept;
    }
  }

  // A run that the graph does not allow is left out: the stack has a hole there.
  void add_run(BlockId last, const BranchTrace& trace) {
    const BlockId first = graph_.block_containing(trace.start);
    if (first == no_id || trace.start > trace.from) return;
    if (!std::all_of(&blocks_[first], &blocks_[last], std::mem_fn(&BlockSums::runs_on))) return;
    double weight = trace.count * (trace.is_taken ? 1 : blocks_[last].kept) / weighting_.run_share;
    for (BlockId id = last; id-- > first;) {
      weight *= blocks_[id].passed;
      blocks_[id].passing_runs += weight;
    }
    if (graph_.blocks[first].address == trace.start) blocks_[first].starting_runs += weight;
  }

  void write_fall_through(BlockId id) {
    const BlockSums& block = blocks_[id];
    const double estimate = block.kept * block.not_taken + block.passing_runs;
    if (estimate == 0) return;
    const Instruction& last = graph_.last(id);
    const u64 mispredictions = block.not_taken_mispredictions;
    out_.push_back({last.address, last.end(), whole_count(estimate, mispredictions), mispredictions});
  }

  // The call that returns to the start of a block; 0 if there is none.
  u64 call_before(BlockId id) const {
    if (id == no_id || id == 0) return 0;
    const Edge* onward = graph_.edge(id - 1, Edge::Kind::FallThrough);
    return graph_.last(id - 1).is_call() && onward != nullptr && onward->to == id
               ? graph_.last(id - 1).address
               : 0;
  }

  // The runs that start at a target tell how often it is reached, and its own samples tell from where.
  double arrival_weight(BlockId id, std::span<const Arrival> arrivals) {
    if (!weighting_.is_shared || id == no_id) return 1;
    u64 samples = 0;
    for (const Arrival& arrival : arrivals) samples += arrival.trace->count;
    blocks_[id].has_arrivals = true;
    const double own = own_share(blocks_[id]);
    return own + (1 - own) * blocks_[id].starting_runs / samples;
  }

  // All have one target, and are in order of source.
  void write_arrivals(std::span<const Arrival> arrivals) {
    const u64 to = arrivals[0].to;
    const BlockId block = graph_.block_at(to);
    const u64 call = call_before(block);
    const double weight = arrival_weight(block, arrivals);
    u64 returns = 0;
    for (auto arrival = arrivals.begin(); arrival != arrivals.end();) {
      Transfer transfer{arrival->from, to, 0};
      for (; arrival != arrivals.end() && arrival->from == transfer.from; ++arrival) {
        if (arrival->is_return || (arrival->from == 0 && call != 0)) {
          returns += arrival->trace->is_followed ? arrival->trace->count : 0;
        } else if (block != no_id || graph_.blocks.empty() || arrival->from != 0) {
          transfer.count += arrival->trace->count;
          transfer.mispredictions += mispredictions_of(*arrival->trace);
        }
      }
      if (transfer.count == 0) continue;
      transfer.count = whole_count(weight * transfer.count, transfer.mispredictions);
      out_.push_back(transfer);
    }
    if (returns != 0 && call != 0) out_.push_back({call, to, whole_count(weight * returns, 0)});
  }

  // A block that runs start at, with no sample of a branch to it, can have only one source in the graph.
  void write_unseen_arrivals() {
    std::vector<u64> sources(blocks_.size());
    std::vector<u32> source_counts(blocks_.size());
    for (BlockId id = 0; id < blocks_.size(); ++id) {
      for (const Edge& edge : graph_.edges_of(id)) {
        const bool is_straight = edge.kind == Edge::Kind::FallThrough && blocks_[id].runs_on;
        if (edge.to == no_id || is_straight || edge.kind == Edge::Kind::Exception) continue;
        sources[edge.to] = graph_.last(id).address;
        ++source_counts[edge.to];
      }
    }
    for (BlockId id = 0; id < blocks_.size(); ++id) {
      const BlockSums& block = blocks_[id];
      if (block.has_arrivals || block.starting_runs == 0 || source_counts[id] + (id == graph_.entry) != 1)
        continue;
      out_.push_back({sources[id], graph_.blocks[id].address,
                      whole_count((1 - own_share(block)) * block.starting_runs, 0)});
    }
  }

  const Graph& graph_;
  Weighting weighting_;
  std::vector<Transfer>& out_;
  std::vector<BlockSums> blocks_;
};

bool can_explain(const Instruction& branch, const BranchTrace& trace) {
  if (!trace.is_taken) return branch.flow == Flow::Branch;
  if (branch.is_direct()) return trace.to == branch.target;
  return branch.flow == Flow::IndirectJump || branch.flow == Flow::IndirectCall ||
         branch.flow == Flow::Return;
}

// Sorts traces out by function. What needs no graph goes straight into `profile`.
std::map<FunctionId, FunctionTraces> by_function(const Program& program, std::span<const BranchTrace> traces,
                                                 Profile& profile) {
  std::map<FunctionId, FunctionTraces> functions;
  Instruction branch;
  for (const BranchTrace& trace : traces) {
    if (trace.from != branch.address) branch = program.instruction_at(trace.from);
    if (trace.from != 0 && !can_explain(branch, trace)) {
      profile.unmatched += trace.count;
      continue;
    }
    const FunctionId source = program.functions().owner_of(trace.from);
    const FunctionId target = program.functions().owner_of(trace.to);
    const bool is_return = trace.from != 0 && branch.flow == Flow::Return;
    if (source != no_id) functions[source].leaving.push_back(&trace);
    if (!trace.is_taken) continue;
    if (target != no_id) {
      functions[target].arriving.push_back({trace.to, source == no_id ? 0 : trace.from, &trace, is_return});
    } else if (source != no_id && !is_return) {
      profile.transfers.push_back({trace.from, trace.to, trace.count, mispredictions_of(trace)});
    }
  }
  return functions;
}

void attribute(const Program& program, std::span<const BranchTrace> traces, Weighting weighting,
               Profile& profile) {
  std::map<FunctionId, FunctionTraces> grouped = by_function(program, traces, profile);
  std::vector<std::pair<FunctionId, FunctionTraces>> functions(std::move_iterator(grouped.begin()),
                                                               std::move_iterator(grouped.end()));
  parallel_for(functions.size(), [&](size_t index) {
    auto& [id, own] = functions[index];
    const Graph graph = recover_graph(program, id);
    FunctionAttributor attributor(graph, weighting, own.result);
    attributor.add_leaving(own.leaving);
    attributor.add_arriving(own.arriving);
  });
  for (const auto& [id, own] : functions) {
    profile.transfers.insert(profile.transfers.end(), own.result.begin(), own.result.end());
  }
}

}  // namespace

Profile attribute_branches(const Program& program, const RecordedCounts& counts) {
  Profile profile;
  attribute(program, counts.stack_traces, {.is_shared = false, .run_share = 1}, profile);
  attribute(program, counts.spe_traces, {.is_shared = true, .run_share = counts.previous_target_share},
            profile);
  return profile;
}

}  // namespace temper
