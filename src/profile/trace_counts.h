#pragma once

#include <array>
#include <vector>

#include "base/bytes.h"

namespace temper {

// A position in the binary's file. No code lies at 0, which stands for anywhere else.
using CodeOffset = u32;

// A run and the branch that ends it, in two words.
struct TraceKey {
  enum Flag : u32 { Taken = 1, Mispredicted = 2, Followed = 4, FromSpe = 8 };

  static TraceKey of(CodeOffset start, CodeOffset from, CodeOffset to, u32 flags) {
    return {u64{from} << 32 | start, u64{to} << 32 | flags};
  }

  CodeOffset start() const { return run; }
  CodeOffset from() const { return run >> 32; }
  CodeOffset to() const { return outcome >> 32; }
  bool has(Flag flag) const { return (outcome & flag) != 0; }
  auto operator<=>(const TraceKey&) const = default;

  u64 run;
  u64 outcome;
};

// Counts tens of millions of keys. With a general hash map, waiting for the table's cache lines is most of a
// conversion's time, so here a key is queued while its line is fetched, and counted later.
class TraceCounts {
 public:
  struct Entry {
    TraceKey key;
    u64 count;  // 0 in an empty slot
  };

  TraceCounts();

  void add(const TraceKey& key) {
    __builtin_prefetch(&slots_[home_of(key)]);
    queue_[queued_++] = key;
    if (queued_ == queue_.size()) count_queued();
  }

  void add(TraceCounts& other);
  // In order of key.
  std::vector<Entry> entries();

 private:
  size_t home_of(const TraceKey& key) const {
    const __uint128_t product =
        __uint128_t{key.run ^ 0x9e3779b97f4a7c15} * (key.outcome ^ 0xc2b2ae3d27d4eb4f);
    return (static_cast<u64>(product) ^ static_cast<u64>(product >> 64)) & mask_;
  }

  void count_queued();
  void count(const TraceKey& key, u64 times);
  void grow();

  std::vector<Entry> slots_;
  size_t mask_;
  size_t used_ = 0;
  std::array<TraceKey, 128> queue_;
  size_t queued_ = 0;
};

}  // namespace temper
