// A branch stack is a stretch of the program's real path, so each branch and each run in it counts once.
//
// SPE samples each branch with the same chance. With the previous branch target, one execution of an edge can
// be seen by the sample of its own branch, and also by the sample of any later branch up to the next taken
// one. Counting each sighting would favour edges that start long runs. Instead the weights of all the
// sightings that an execution could have add up to one, whichever way the run goes on: a branch that is not
// taken keeps a share of the weight that is left and passes the rest on, and a taken one keeps it all. The
// shares are those that minimise the estimate's variance, given how often each later branch is taken.

#include "profile/attribution.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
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
  u64 from;  // 0 outside all functions
  const BranchTrace* trace;
  bool is_return;
};

struct FunctionTraces {
  std::vector<const BranchTrace*> leaving;
  std::vector<Arrival> arriving;
  std::vector<Transfer> result;
};

u64 mispredictions_of(const BranchTrace& trace) { return trace.is_mispredicted ? trace.count : 0; }

// Most edges of a large program have a sample or two, so any fixed way of rounding would bias the profile.
// This rounds up with a chance equal to the fraction, drawn from the edge's ends so that it is the same every
// time.
u64 whole_count(double estimate, u64 from, u64 to) {
  const std::array ends{from, to};
  const double chance = std::ldexp(XXH3_64bits(&ends, sizeof ends) >> 11, -53);
  const double whole = std::floor(estimate);
  return static_cast<u64>(whole) + (chance < estimate - whole ? 1 : 0);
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
  void add_arriving(std::span<const Arrival> arrivals) {
    if (weighting_.is_shared) find_sole_sources();
    for (const Arrival& arrival : arrivals) add_arrival(arrival);
    for (BlockId id = 0; id < blocks_.size(); ++id) write_sole_arrival(id);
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
    // By taken branches and returns. The rest are for a block that has one.
    u32 ways_in = 0;
    u64 source = 0;
    u64 arrivals = 0;
    u64 arrival_mispredictions = 0;
  };

  void write(u64 from, u64 to, double estimate, u64 mispredictions) {
    const u64 count = whole_count(estimate, from, to);
    if (count != 0) out_.push_back({from, to, count, std::min(mispredictions, count)});
  }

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
      // Pulled toward a half, so that no sample has much say in its own weight.
      const double taken_share = (block.taken + 8.0) / (block.taken + block.not_taken + 16);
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
    write(last.address, last.end(), estimate, block.not_taken_mispredictions);
  }

  // The call that returns to the start of a block; 0 if there is none.
  u64 call_before(BlockId id) const {
    if (id == no_id || id == 0) return 0;
    const Edge* onward = graph_.edge(id - 1, Edge::Kind::FallThrough);
    return graph_.last(id - 1).is_call() && onward != nullptr && onward->to == id
               ? graph_.last(id - 1).address
               : 0;
  }

  // The runs that start at a block tell how often a taken branch reaches it, but not from where. So they are
  // of use only if the graph has one such way in.
  void find_sole_sources() {
    for (BlockId id = 0; id < blocks_.size(); ++id) {
      blocks_[id].ways_in += id == graph_.entry || graph_.blocks[id].is_side_entry ? 2 : 0;
      for (const Edge& edge : graph_.edges_of(id)) {
        if (edge.to == no_id || (edge.kind == Edge::Kind::FallThrough && blocks_[id].runs_on)) continue;
        const bool is_certain = edge.kind != Edge::Kind::Exception && edge.kind != Edge::Kind::Label;
        blocks_[edge.to].ways_in += is_certain ? 1 : 2;
        blocks_[edge.to].source = graph_.last(id).address;
      }
    }
  }

  // A return counts for the call that it returns to.
  void add_arrival(const Arrival& arrival) {
    const BranchTrace& trace = *arrival.trace;
    const BlockId block = graph_.block_at(trace.to);
    const u64 call = call_before(block);
    if (arrival.is_return || (arrival.from == 0 && call != 0)) {
      if (call != 0 && trace.is_followed) add_transfer(block, {call, trace.to, trace.count});
    } else if (block != no_id || graph_.blocks.empty() || arrival.from != 0) {
      add_transfer(block, {arrival.from, trace.to, trace.count, mispredictions_of(trace)});
    }
  }

  void add_transfer(BlockId id, const Transfer& transfer) {
    if (id == no_id || blocks_[id].ways_in != 1 || blocks_[id].source != transfer.from) {
      return out_.push_back(transfer);
    }
    blocks_[id].arrivals += transfer.count;
    blocks_[id].arrival_mispredictions += transfer.mispredictions;
  }

  void write_sole_arrival(BlockId id) {
    const BlockSums& block = blocks_[id];
    if (block.ways_in != 1) return;
    const double own = own_share(block);
    write(block.source, graph_.blocks[id].address, own * block.arrivals + (1 - own) * block.starting_runs,
          block.arrival_mispredictions);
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
      functions[target].arriving.push_back({source == no_id ? 0 : trace.from, &trace, is_return});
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
