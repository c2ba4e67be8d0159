#include "profile/profile.h"

#include <algorithm>
#include <limits>

namespace temper {

u64 add_counts(u64 a, u64 b) {
  constexpr u64 most = std::numeric_limits<i64>::max();
  return std::min(std::min(a, most) + std::min(b, most), most);
}

void Profile::add(const Profile& other) {
  transfers.insert(transfers.end(), other.transfers.begin(), other.transfers.end());
  unmatched = add_counts(unmatched, other.unmatched);
  sort_and_merge();
}

void Profile::sort_and_merge() {
  const auto ends = [](const Transfer& transfer) { return std::pair(transfer.from, transfer.to); };
  std::ranges::stable_sort(transfers, {}, ends);
  size_t kept = 0;
  for (const Transfer& transfer : transfers) {
    if (kept == 0 || ends(transfers[kept - 1]) != ends(transfer)) {
      transfers[kept++] = transfer;
      continue;
    }
    Transfer& sum = transfers[kept - 1];
    sum.count = add_counts(sum.count, transfer.count);
    sum.mispredictions = add_counts(sum.mispredictions, transfer.mispredictions);
  }
  transfers.resize(kept);
}

u64 Profile::total() const {
  u64 sum = 0;
  for (const Transfer& transfer : transfers) sum = add_counts(sum, transfer.count);
  return sum;
}

std::span<const Transfer> Profile::leaving(u64 start, u64 end) const {
  return {std::ranges::lower_bound(transfers, start, {}, &Transfer::from),
          std::ranges::lower_bound(transfers, end, {}, &Transfer::from)};
}

}  // namespace temper
