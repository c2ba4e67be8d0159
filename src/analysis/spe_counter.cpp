#include "analysis/spe_counter.h"

#include <algorithm>
#include <utility>

namespace temper::analysis {

SpeCounter::SpeCounter(const recording::Machine& machine) : midr_by_core_{machine.common_midr} {
  for (const u64 midr : machine.midr_by_cpu) {
    const size_t core = std::ranges::find(midr_by_core_, midr) - midr_by_core_.begin();
    if (core == midr_by_core_.size() && core <= UINT8_MAX) midr_by_core_.push_back(midr);
    core_by_cpu_.push_back(core <= UINT8_MAX ? core : 0);
  }
}

inline SpeCounter::Slot& SpeCounter::slot_for(const Key& key, size_t home) {
  for (size_t i = home;; i = (i + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[i];
    if (slot.key == key && slot.sums.samples != 0) [[likely]]
      return slot;
    if (slot.sums.samples != 0) continue;
    slot.key = key;
    ++used_;
    return slot;
  }
}

void SpeCounter::grow() {
  used_ = 0;
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
    if (slot.sums.samples != 0) slot_for(slot.key, home_of(slot.key)).sums = slot.sums;
  }
}

void SpeCounter::add_batch() {
  for (const Waiting& waiting : std::span(batch_).first(std::exchange(waiting_count_, 0))) {
    slot_for(waiting.key, waiting.home).sums +=
        {1, waiting.latency, waiting.issue_latency, waiting.translation_latency};
    const SpeOutcome outcome = waiting.key.outcome;
    if (outcome.is_timed()) {
      latencies_[static_cast<size_t>(class_of(outcome.operation()))].add(waiting.latency);
    }
  }
  if (2 * (used_ + batch_size) > slots_.size()) grow();
}

SpeProfile SpeCounter::finish(absl::FunctionRef<u32(const symbolize::Site&)> number_of) {
  add_batch();
  SpeProfile profile{.latencies = std::move(latencies_)};
  profile.counts.reserve(used_);
  for (const auto& [key, sums] : std::exchange(slots_, {})) {
    if (sums.samples == 0) continue;
    const symbolize::Site site{static_cast<u32>(key.owner), static_cast<u32>(key.owner >> 32), key.offset};
    profile.counts.push_back({number_of(site), key.outcome.level(midr_by_core_), key.outcome, sums});
  }
  return profile;
}

}  // namespace temper::analysis
