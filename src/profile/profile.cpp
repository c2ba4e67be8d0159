#include "profile/profile.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace temper {
namespace {

template <typename Item, typename Key, typename Add>
void merge_by_key(std::vector<Item>& items, const Key& key, const Add& add) {
  std::ranges::stable_sort(items, {}, key);
  size_t kept = 0;
  for (const Item& item : items) {
    if (kept == 0 || key(items[kept - 1]) != key(item)) {
      items[kept++] = item;
    } else {
      add(items[kept - 1], item);
    }
  }
  items.resize(kept);
}

}  // namespace

u64 add_counts(u64 a, u64 b) {
  constexpr u64 most = std::numeric_limits<i64>::max();
  return std::min(std::min(a, most) + std::min(b, most), most);
}

void Profile::add(const Profile& other) {
  transfers.insert(transfers.end(), other.transfers.begin(), other.transfers.end());
  samples.insert(samples.end(), other.samples.begin(), other.samples.end());
  sampled_events.insert(other.sampled_events.begin(), other.sampled_events.end());
  is_sampled &= other.is_sampled;
  unmatched = add_counts(unmatched, other.unmatched);
  sort_and_merge();
}

void Profile::sort_and_merge() {
  const auto ends = [](const Transfer& transfer) { return std::pair(transfer.from, transfer.to); };
  merge_by_key(transfers, ends, [](Transfer& sum, const Transfer& transfer) {
    sum.count = add_counts(sum.count, transfer.count);
    sum.mispredictions = add_counts(sum.mispredictions, transfer.mispredictions);
  });
  merge_by_key(
      samples, std::mem_fn(&AddressCount::address),
      [](AddressCount& sum, const AddressCount& sample) { sum.count = add_counts(sum.count, sample.count); });
}

u64 Profile::total() const {
  u64 sum = 0;
  for (const Transfer& transfer : transfers) sum = add_counts(sum, transfer.count);
  for (const AddressCount& sample : samples) sum = add_counts(sum, sample.count);
  return sum;
}

std::span<const Transfer> Profile::leaving(u64 start, u64 end) const {
  return {std::ranges::lower_bound(transfers, start, {}, &Transfer::from),
          std::ranges::lower_bound(transfers, end, {}, &Transfer::from)};
}

std::span<const AddressCount> Profile::samples_in(u64 start, u64 end) const {
  return {std::ranges::lower_bound(samples, start, {}, &AddressCount::address),
          std::ranges::lower_bound(samples, end, {}, &AddressCount::address)};
}

}  // namespace temper
