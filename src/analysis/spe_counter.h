#pragma once

#include <absl/functional/function_ref.h>

#include "analysis/site_hash.h"
#include "analysis/spe_profile.h"
#include "recording/metadata.h"

namespace temper::analysis {

// Sums one thread's SPE records by site and outcome. Records of different kinds come in no order that a
// processor can predict, and the table outgrows its caches. So nothing here branches on what a record holds,
// and records wait in a batch while their slots are fetched.
class SpeCounter {
 public:
  explicit SpeCounter(const recording::Machine& machine);

  void add(const symbolize::Site& site, const recording::SpeRecord& record, u32 cpu) {
    const u8 core = cpu < core_by_cpu_.size() ? core_by_cpu_[cpu] : 0;
    Waiting& waiting = batch_[waiting_count_];
    const Key key{site.offset, owner_of(site), SpeOutcome(record, core)};
    waiting.key = key;
    waiting.home = home_of(key);
    __builtin_prefetch(&slots_[waiting.home]);
    __builtin_prefetch(&slots_[waiting.home] + 1);  // in case its home is taken
    waiting.latency = record.total_latency;
    waiting.issue_latency = record.issue_latency;
    waiting.translation_latency = record.translation_latency;
    if (++waiting_count_ == batch_.size()) add_batch();
  }

  // Has only counts and latencies.
  SpeProfile finish(absl::FunctionRef<u32(const symbolize::Site&)> number_of);

 private:
  static constexpr size_t batch_size = 64;

  struct Key {
    u64 offset;
    u64 owner;
    SpeOutcome outcome;

    bool operator==(const Key&) const = default;
  };

  // One cache line, so that prefetching serves a record. Abseil's table, which needs up to three at places
  // that are not known beforehand, took nearly twice as long.
  struct alignas(64) Slot {
    Key key;
    SpeSums sums;  // no samples if the slot is free
  };

  struct Waiting {
    Key key;
    size_t home;
    u16 latency;
    u16 issue_latency;
    u16 translation_latency;
  };

  size_t home_of(const Key& key) const {
    return fold_words(key.offset, fold_words(key.owner, key.outcome.bits())) & (slots_.size() - 1);
  }
  Slot& slot_for(const Key& key, size_t home);
  void grow();
  void add_batch();

  std::vector<u64> midr_by_core_;  // each kind of core once
  std::vector<u8> core_by_cpu_;
  std::array<Waiting, batch_size> batch_{};
  size_t waiting_count_ = 0;
  std::vector<Slot> slots_{1024};  // probed in order, and at most half full
  size_t used_ = 0;
  std::array<LatencyHistogram, operation_class_count> latencies_;
};

}  // namespace temper::analysis
