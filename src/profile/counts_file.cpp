#include "profile/counts_file.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/cursor.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/terminal.h"
#include "runtime/counts_format.h"

namespace temper {
namespace {

constexpr std::string_view damaged_remedy = "delete it and run the instrumented program again";
constexpr size_t functions_per_task = 512;

CountsHeader read_header(const MappedFile& file) {
  const auto header = Cursor(file.bytes(), "the header").read<CountsHeader>();
  if (header.version != counts_version) {
    throw Error(file.path(), fmt::format("counts format {} is unknown", header.version),
                "use a newer Temper");
  }
  return header;
}

struct Totals {
  std::vector<u64> counters;
  absl::flat_hash_map<std::pair<u32, u32>, u64> targets;  // by site and target
  bool was_shared = false;
};

// Visits the parts of [start, end) that have ever been written; slabs are mostly holes.
template <typename Visit>
void for_each_extent(const MappedFile& file, u64 start, u64 end, const Visit& visit) {
  while (start < end) {
    const off_t data = lseek(file.descriptor(), static_cast<off_t>(start), SEEK_DATA);
    if (data < 0 || static_cast<u64>(data) >= end) return;
    start = std::min<u64>(lseek(file.descriptor(), data, SEEK_HOLE), end);
    visit(data, start);
  }
}

void add_slab(const MappedFile& file, const CountsHeader& header, u64 offset, Totals& totals) {
  Cursor slab(Cursor(file.bytes(), "a slab").seek(offset).take(header.slab_size), "a slab");
  totals.was_shared |= slab.read<SlabHeader>().was_shared != 0;
  const u64 targets_start = offset + slab.position();
  const auto targets = slab.array<TargetCount>(header.target_slots);
  const u64 counters_start = offset + slab.position();
  const auto counters = slab.array<u64>(header.counter_count);
  totals.counters.resize(counters.size());
  for_each_extent(file, targets_start, counters_start, [&](u64 start, u64 end) {
    for (const TargetCount& entry : targets.subspan((start - targets_start) / sizeof(TargetCount),
                                                    (end - start) / sizeof(TargetCount))) {
      if (entry.count != 0) totals.targets[{entry.site, entry.target}] += entry.count;
    }
  });
  for_each_extent(file, counters_start, counters_start + counters.size_bytes(), [&](u64 start, u64 end) {
    for (u64 i = (start - counters_start) / sizeof(u64); i < (end - counters_start) / sizeof(u64); ++i) {
      totals.counters[i] += counters[i];
    }
  });
}

struct Arc {
  ArcKind kind;
  bool is_known;
  u64 source;
  u64 target;
  u64 from = 0;
  u64 to = 0;
  u64 count = 0;
};

std::vector<Arc> read_arcs(Cursor arcs, u64 address, std::span<const u64> counters) {
  const auto next_address = [&] { return address += arcs.sleb(); };
  const u64 most_nodes = arcs.remaining();
  std::vector<Arc> result;
  while (!arcs.at_end()) {
    const u64 tag = arcs.uleb();
    Arc arc{static_cast<ArcKind>(tag / 2), tag % 2 != 0, arcs.uleb(), arcs.uleb()};
    if (tag / 2 > static_cast<u64>(ArcKind::Arrival) || std::max(arc.source, arc.target) > most_nodes ||
        (arc.is_known && counters.empty())) {
      arcs.throw_malformed("is invalid");
    }
    if (has_source_address(arc.kind)) arc.from = next_address();
    if (has_target_address(arc.kind)) arc.to = next_address();
    if (arc.is_known) {
      arc.count = counters.front();
      counters = counters.subspan(1);
    }
    result.push_back(arc);
  }
  return result;
}

// Peels the spanning tree from its leaves: a node with one unknown arc left gives that arc's count.
void derive_counts(std::span<Arc> arcs) {
  struct Node {
    u64 surplus = 0;  // known inflow less known outflow
    u32 unknown_count = 0;
    u32 unknown_xor = 0;
  };
  u64 highest = 0;
  for (const Arc& arc : arcs) highest = std::max({highest, arc.source, arc.target});
  std::vector<Node> nodes(highest + 1);
  const auto toggle = [&](u32 id, int change) {
    for (const u64 end : {arcs[id].source, arcs[id].target}) {
      nodes[end].unknown_count += change;
      nodes[end].unknown_xor ^= id;
    }
  };
  const auto apply = [&](const Arc& arc) {
    nodes[arc.source].surplus -= arc.count;
    nodes[arc.target].surplus += arc.count;
  };
  for (u32 id = 0; id < arcs.size(); ++id) arcs[id].is_known ? apply(arcs[id]) : toggle(id, 1);
  for (u64 start = 1; start < nodes.size(); ++start) {
    for (u64 leaf = start; leaf != 0 && nodes[leaf].unknown_count == 1;) {
      const u32 id = nodes[leaf].unknown_xor;
      Arc& arc = arcs[id];
      arc.count = arc.source == leaf ? nodes[leaf].surplus : -nodes[leaf].surplus;
      apply(arc);
      toggle(id, -1);
      leaf = arc.source == leaf ? arc.target : arc.source;
    }
  }
  // A thread that is killed inside a function leaves the flow short by one.
  for (Arc& arc : arcs) arc.count = std::max<i64>(static_cast<i64>(arc.count), 0);
}

class CountsReader {
 public:
  explicit CountsReader(const MappedFile& file) : file_(file), header_(read_header(file)) {
    Cursor cursor(file.bytes(), "the list of counters");
    functions_ = cursor.seek(sizeof header_).array<CountedFunction>(header_.function_count);
    arcs_ = cursor.take(header_.arcs_size);
    if (hash_of_plan(file.bytes().first(cursor.position())) != header_.plan_hash) {
      cursor.throw_malformed("is damaged");
    }
  }

  Profile read() {
    for (u64 offset = header_.first_slab; offset < file_.bytes().size(); offset += header_.slab_size) {
      add_slab(file_, header_, offset, totals_);
    }
    if (totals_.counters.empty()) return {};
    if (totals_.was_shared) {
      warn(file_.path() + ": some threads could not open the file and shared counters, so counts may be low");
    }
    std::vector<std::vector<Arc>> tasks((functions_.size() + functions_per_task - 1) / functions_per_task);
    parallel_for(tasks.size(), [&](size_t task) {
      const size_t end = std::min(functions_.size(), (task + 1) * functions_per_task);
      for (size_t index = task * functions_per_task; index < end; ++index) solve(index, tasks[task]);
    });
    add_indirect_targets();
    for (const auto& arcs : tasks) std::ranges::for_each(arcs, [&](const Arc& arc) { add_departure(arc); });
    for (const auto& arcs : tasks) std::ranges::for_each(arcs, [&](const Arc& arc) { add_arrival(arc); });
    profile_.sort_and_merge();
    return std::move(profile_);
  }

 private:
  void solve(size_t index, std::vector<Arc>& out) const {
    const CountedFunction& function = functions_[index];
    const CountedFunction before = index == 0 ? CountedFunction{} : functions_[index - 1];
    if (before.counters_end > function.counters_end || function.counters_end > totals_.counters.size()) {
      throw Malformed("a function's counters are out of range");
    }
    const auto counters =
        std::span(totals_.counters).first(function.counters_end).subspan(before.counters_end);
    if (std::ranges::all_of(counters, [](u64 count) { return count == 0; })) return;
    const Bytes bytes =
        Cursor(arcs_, "an arc").seek(before.arcs_end).take(function.arcs_end - before.arcs_end);
    std::vector<Arc> arcs = read_arcs(Cursor(bytes, "an arc"), function.address, counters);
    derive_counts(arcs);
    // A return that never happened is worth keeping only where its call, the arc before it, did.
    u64 count_before = 0;
    for (const Arc& arc : arcs) {
      const bool matters = arc.count != 0 || (arc.kind == ArcKind::Continuation && count_before != 0);
      if (matters && arc.kind != ArcKind::Silent) out.push_back(arc);
      count_before = arc.count;
    }
  }

  void add_indirect_targets() {
    absl::flat_hash_map<u64, u64> original_of;
    original_of.reserve(functions_.size());
    for (const CountedFunction& function : functions_) original_of[function.copy_address] = function.address;
    for (const auto& [ends, count] : totals_.targets) {
      const u64 site = header_.image_start + ends.first;
      u64 target = header_.image_start + ends.second;
      if (const auto original = original_of.find(target); original != original_of.end())
        target = original->second;
      profile_.transfers.push_back({site, target, count});
      explained_departures_[site] += count;
      explained_arrivals_[target] += count;
    }
  }

  void add_departure(const Arc& arc) {
    if (arc.kind == ArcKind::Indirect) {
      const u64 explained = explained_departures_[arc.from];
      if (arc.count > explained) profile_.transfers.push_back({arc.from, 0, arc.count - explained});
    } else if (arc.kind != ArcKind::Arrival) {
      profile_.transfers.push_back({arc.from, arc.to, arc.count});
      if (arc.target == 0) explained_arrivals_[arc.to] += arc.count;
    }
  }

  void add_arrival(const Arc& arc) {
    if (arc.kind != ArcKind::Arrival) return;
    const u64 explained = explained_arrivals_[arc.to];
    if (arc.count > explained) profile_.transfers.push_back({0, arc.to, arc.count - explained});
  }

  const MappedFile& file_;
  const CountsHeader header_;
  std::span<const CountedFunction> functions_;
  Bytes arcs_;
  Totals totals_;
  Profile profile_;
  absl::flat_hash_map<u64, u64> explained_departures_;
  absl::flat_hash_map<u64, u64> explained_arrivals_;
};

}  // namespace

u64 hash_of_plan(Bytes plan) {
  auto header = load<CountsHeader>(plan.data());
  header.plan_hash = 0;
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset(state.get());
  XXH3_64bits_update(state.get(), &header, sizeof header);
  XXH3_64bits_update(state.get(), plan.data() + sizeof header, plan.size() - sizeof header);
  return XXH3_64bits_digest(state.get());
}

bool is_counts_file(Bytes bytes) {
  return bytes.size() >= sizeof counts_magic && load<u64>(bytes.data()) == counts_magic;
}

u64 counted_code_hash(const MappedFile& file) {
  return reading(file.path(), damaged_remedy, [&] { return read_header(file).code_hash; });
}

Profile read_counts_file(const MappedFile& file) {
  return reading(file.path(), damaged_remedy, [&] { return CountsReader(file).read(); });
}

}  // namespace temper
