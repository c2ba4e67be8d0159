#include "profile/recorded_counts.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "profile/trace_counts.h"

namespace temper {
namespace {

using namespace recording;

// An interrupt shows as one entry that leaves the program and one that comes back. With both left out, the
// run that it broke is whole again.
bool is_part_of_program(const BranchEntry& entry) {
  return static_cast<i64>(entry.from) > 0 && static_cast<i64>(entry.to) > 0 && !entry.on_wrong_path();
}

class Counter final : public SampleConsumer {
 public:
  Counter(const std::vector<Event>& events, const RecordedBinary& binary, std::span<const u64> pids,
          bool takes_branches)
      : events_(events),
        is_binary_(binary.is_binary),
        pids_(pids),
        takes_branches_(takes_branches),
        event_is_sampled(events.size()) {}

  void consume(const Sample& sample) override {
    if (sample.is_repeat || (!pids_.empty() && std::ranges::find(pids_, sample.pid) == pids_.end())) return;
    if (sample.spe != nullptr && sample.spe->on_wrong_path()) return;
    if (std::exchange(space_id_, sample.space->id()) != sample.space->id()) mapping_ = {};
    if (!takes_branches_) {
      add_address(sample);
    } else if (sample.spe != nullptr) {
      if (sample.spe->operation.is_branch()) add_spe_branch(*sample.space, *sample.spe);
    } else if (events_[sample.event].has_branch_history()) {
      add_stack(*sample.space, sample.branches, events_[sample.event].records_every_branch());
    }
  }

 private:
  CodeOffset offset_of(AddressSpace& space, u64 address) {
    if (!mapping_.contains(address)) [[unlikely]]
      move_to(space.mapping_at(address));
    return (address + distance_) & offset_mask_;
  }

  void move_to(const Mapping& mapping) {
    constexpr u64 largest = std::numeric_limits<CodeOffset>::max();
    const bool is_ours = mapping.file != no_file && is_binary_[mapping.file] && mapping.offset <= largest &&
                         mapping.size <= largest - mapping.offset;
    mapping_ = mapping;
    distance_ = mapping.offset - mapping.start;
    offset_mask_ = is_ours ? largest : 0;
  }

  void add_address(const Sample& sample) {
    const CodeOffset offset = offset_of(*sample.space, sample.ip);
    if (offset == 0) return;
    ++addresses[offset];
    event_is_sampled[sample.event] = true;
  }

  void add_spe_branch(AddressSpace& space, const SpeRecord& record) {
    const bool is_taken = !record.has(SpeEvent::NotTaken);
    const CodeOffset from = offset_of(space, record.pc);
    const CodeOffset to = is_taken && record.target != 0 ? offset_of(space, record.target) : 0;
    if (from == 0 && to == 0) return;
    const bool has_start = record.previous_target != 0;
    const CodeOffset start = has_start && from != 0 ? offset_of(space, record.previous_target) : 0;
    ++spe_branches;
    spe_branches_with_start += has_start;
    const u32 flags = TraceKey::FromSpe | is_taken * TraceKey::Taken |
                      record.has(SpeEvent::Mispredicted) * TraceKey::Mispredicted;
    traces.add(TraceKey::of(start, from, to, flags));
  }

  // The entries go back in time, so each gives the start of the run that ends at the one before it.
  void add_stack(AddressSpace& space, std::span<const BranchEntry> stack, bool has_runs) {
    CodeOffset from = 0;
    CodeOffset to = 0;
    u32 flags = 0;
    u32 followed = 0;
    for (const BranchEntry& entry : stack) {
      __builtin_prefetch(&entry + 128);
      if (!is_part_of_program(entry)) continue;
      const CodeOffset older_to = offset_of(space, entry.to);
      if ((from | to) != 0) traces.add(TraceKey::of(has_runs && from != 0 ? older_to : 0, from, to, flags));
      from = offset_of(space, entry.from);
      to = older_to;
      flags = !entry.not_taken() * TraceKey::Taken | entry.mispredicted() * TraceKey::Mispredicted | followed;
      followed = has_runs * TraceKey::Followed;
    }
    if ((from | to) != 0) traces.add(TraceKey::of(0, from, to, flags));
  }

  const std::vector<Event>& events_;
  const std::vector<u8>& is_binary_;
  std::span<const u64> pids_;
  bool takes_branches_;
  // The mapping of the latest address.
  u64 space_id_ = 0;
  Mapping mapping_;
  u64 distance_ = 0;
  u64 offset_mask_ = 0;

 public:
  TraceCounts traces;
  absl::flat_hash_map<CodeOffset, u64> addresses;
  std::vector<u8> event_is_sampled;
  u64 spe_branches = 0;
  u64 spe_branches_with_start = 0;
};

// 0 if there is no code at the offset. Segments that are not code can share its pages, and its offsets.
u64 address_at(const ElfFile& elf, CodeOffset offset) {
  for (const Elf64_Phdr& segment : elf.segments()) {
    const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
    if (is_code && offset != 0 && offset - segment.p_offset < segment.p_filesz) {
      return offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return 0;
}

void add_traces(const Visited<Counter>& visited, const ElfFile& elf, RecordedCounts& counts) {
  u64 branches = 0;
  u64 with_start = 0;
  for (const auto& counter : visited.consumers) {
    branches += counter->spe_branches;
    with_start += counter->spe_branches_with_start;
  }
  if (branches != 0) counts.previous_target_share = static_cast<double>(with_start) / branches;
  TraceCounts& all = visited.consumers[0]->traces;
  for (const auto& other : std::span(visited.consumers).subspan(1)) all.add(other->traces);
  for (const auto& [key, count] : all.entries()) {
    const bool is_spe = key.has(TraceKey::FromSpe);
    const BranchTrace trace{.start = address_at(elf, key.start()),
                            .from = address_at(elf, key.from()),
                            .to = address_at(elf, key.to()),
                            .count = count,
                            .is_taken = key.has(TraceKey::Taken),
                            .is_mispredicted = key.has(TraceKey::Mispredicted),
                            .is_followed = is_spe ? with_start != 0 : key.has(TraceKey::Followed)};
    if ((key.from() != 0 && trace.from == 0) || (key.to() != 0 && trace.to == 0)) {
      counts.unmatched += count;
    } else {
      (is_spe ? counts.spe_traces : counts.stack_traces).push_back(trace);
    }
  }
}

void add_samples(const Visited<Counter>& visited, const std::vector<Event>& events, const ElfFile& elf,
                 RecordedCounts& counts) {
  for (const auto& counter : visited.consumers) {
    for (const auto& [offset, count] : counter->addresses) {
      if (const u64 address = address_at(elf, offset)) {
        counts.samples.push_back({address, count});
      } else {
        counts.unmatched += count;
      }
    }
  }
  for (size_t event = 0; event < events.size(); ++event) {
    const auto saw_it = [&](const auto& counter) { return counter->event_is_sampled[event] != 0; };
    if (std::ranges::any_of(visited.consumers, saw_it)) counts.sampled_events.push_back(events[event].name);
  }
}

}  // namespace

RecordedCounts count_by_address(const Recording& recording, const RecordedBinary& binary, const ElfFile& elf,
                                std::span<const u64> pids) {
  const std::vector<Event>& events = recording.events();
  RecordedCounts counts;
  if (std::ranges::any_of(events,
                          [](const Event& event) { return event.is_spe || event.has_branch_history(); })) {
    const auto visited = visit_samples<Counter>(recording, events, binary, pids, true);
    counts.tally = visited.tally;
    add_traces(visited, elf, counts);
    if (!counts.spe_traces.empty() || !counts.stack_traces.empty() || counts.unmatched != 0) return counts;
  }
  // SPE that was filtered to loads, say, still tells where the time goes.
  const auto visited = visit_samples<Counter>(recording, events, binary, pids, false);
  counts.tally = visited.tally;
  add_samples(visited, events, elf, counts);
  return counts;
}

}  // namespace temper
