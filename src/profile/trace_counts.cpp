#include "profile/trace_counts.h"

#include <algorithm>
#include <utility>

namespace temper {
namespace {

// Most keys then sit in their home slots, so the search seldom takes a branch that was not predicted.
constexpr size_t slots_for_each_key = 4;
constexpr size_t first_size = 1 << 14;

}  // namespace

TraceCounts::TraceCounts() : slots_(first_size), mask_(first_size - 1) {}

[[gnu::always_inline]] inline void TraceCounts::count(const TraceKey& key, u64 times) {
  for (size_t index = home_of(key);; index = (index + 1) & mask_) {
    Entry& slot = slots_[index];
    if (slot.count == 0) [[unlikely]] {
      slot = {key, times};
      if (++used_ * slots_for_each_key > slots_.size()) grow();
      return;
    }
    if (slot.key == key) [[likely]] {
      slot.count += times;
      return;
    }
  }
}

void TraceCounts::grow() {
  const std::vector<Entry> old = std::exchange(slots_, std::vector<Entry>(2 * slots_.size()));
  mask_ = slots_.size() - 1;
  for (const Entry& entry : old) {
    if (entry.count == 0) continue;
    size_t index = home_of(entry.key);
    while (slots_[index].count != 0) index = (index + 1) & mask_;
    slots_[index] = entry;
  }
}

void TraceCounts::count_queued() {
  for (const TraceKey& key : std::span(queue_).first(std::exchange(queued_, 0))) count(key, 1);
}

void TraceCounts::add(TraceCounts& other) {
  other.count_queued();
  // Keys that come in the order of a larger table would pile up in a smaller one.
  while (slots_.size() < other.slots_.size()) grow();
  for (const Entry& entry : other.slots_) {
    if (entry.count != 0) count(entry.key, entry.count);
  }
}

std::vector<TraceCounts::Entry> TraceCounts::entries() {
  count_queued();
  std::vector<Entry> found;
  found.reserve(used_);
  std::ranges::copy_if(slots_, std::back_inserter(found),
                       [](const Entry& entry) { return entry.count != 0; });
  std::ranges::sort(found, {}, &Entry::key);
  return found;
}

}  // namespace temper
