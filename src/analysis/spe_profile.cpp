#include "analysis/spe_profile.h"

#include <numeric>

namespace temper::analysis {

using recording::SpeEvent;

recording::MemoryLevel SpeOutcome::level(std::span<const u64> midr_by_core) const {
  const u16 fields = (bits_ >> 31 & 1) << static_cast<unsigned>(recording::SpeField::DataSource);
  const recording::SpeRecord record{.events = bits_ & kept_events,
                                    .data_source = bits_ >> 48 & 0xff,
                                    .fields = fields,
                                    .operation = operation()};
  return recording::memory_level(record, midr_by_core[bits_ >> 56]);
}

void SpeFigures::add(const SpeCount& count) {
  const SpeOutcome outcome = count.outcome;
  const recording::SpeOperation operation = outcome.operation();
  const auto add_to = [&](Timed& timed) {
    timed.samples += count.sums.samples;
    timed.timed_samples += outcome.is_timed() ? count.sums.samples : 0;
    timed.latency += count.sums.latency;
  };
  const auto all_if = [&](bool condition) { return condition ? count.sums.samples : 0; };

  add_to(all);
  add_to(by_class[static_cast<size_t>(class_of(operation))]);
  if (operation.is_load()) add_to(loads_by_level[static_cast<size_t>(count.level)]);
  if (outcome.has(SpeEvent::TlbWalk)) add_to(tlb_walks);
  issue_latency += count.sums.issue_latency;
  translation_latency += count.sums.translation_latency;
  not_retired += all_if(!outcome.has(SpeEvent::Retired));
  mispredicted += all_if(outcome.has(SpeEvent::Mispredicted));
  l1_accesses += all_if(outcome.has(SpeEvent::L1Access) || outcome.has(SpeEvent::L1Refill));
  l1_misses += all_if(outcome.has(SpeEvent::L1Refill));
  last_level_accesses +=
      all_if(outcome.has(SpeEvent::LastLevelAccess) || outcome.has(SpeEvent::LastLevelMiss));
  last_level_misses += all_if(outcome.has(SpeEvent::LastLevelMiss));
  tlb_accesses += all_if(outcome.has(SpeEvent::TlbAccess) || outcome.has(SpeEvent::TlbWalk));
  sme += all_if(operation.kind() == recording::SpeOperation::Kind::Sme);
  if (!operation.is_sve()) return;

  const bool is_empty = outcome.has(SpeEvent::EmptyPredicate);
  sve += count.sums.samples;
  sve_memory += all_if(operation.is_load() || operation.is_store());
  sve_floating_point += all_if(operation.is_floating_point());
  sve_predicated += all_if(operation.is_predicated());
  sve_gather_scatter += all_if(operation.is_gather_scatter());
  sve_partial_predicate += all_if(outcome.has(SpeEvent::PartialPredicate) && !is_empty);
  sve_empty_predicate += all_if(is_empty);
}

LatencyHistogram& LatencyHistogram::operator+=(const LatencyHistogram& other) {
  counts.resize(std::max(counts.size(), other.counts.size()));
  for (size_t cycles = 0; cycles < other.counts.size(); ++cycles) counts[cycles] += other.counts[cycles];
  return *this;
}

std::optional<u32> LatencyHistogram::percentile(unsigned percent) const {
  const u64 all = std::reduce(counts.begin(), counts.end());
  u64 within = 0;
  for (u32 cycles = 0; cycles < counts.size(); ++cycles) {
    within += counts[cycles];
    if (within * 100 >= all * percent) return cycles;
  }
  return std::nullopt;
}

}  // namespace temper::analysis
