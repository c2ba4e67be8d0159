#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper {

// Control passing from the last instruction of a block: a jump, a fall-through, a call, or a call's return to
// the instruction after it. Addresses are the binary's own, and 0 stands for anywhere outside it.
struct Transfer {
  u64 from;
  u64 to;
  u64 count;
  u64 mispredictions = 0;
};

struct AddressCount {
  u64 address;
  u64 count;
};

// Counts stop at what fdata can hold.
u64 add_counts(u64 a, u64 b);

// What every source of counts is turned into.
struct Profile {
  // After sort_and_merge, in order of (from, to) and each pair once. A count of 0 is known to be 0.
  std::vector<Transfer> transfers;
  // Where a timer or a counter found the program, in order of address. They measure cost, not how often code
  // runs, so a profile has either these or transfers.
  std::vector<AddressCount> samples;
  std::set<std::string> sampled_events;
  // It all comes from recordings, so what flows into a block need not equal what flows out.
  bool is_sampled = false;
  // Counts that name code that the binary does not have.
  u64 unmatched = 0;

  void add(const Profile& other);
  void sort_and_merge();
  u64 total() const;
  std::span<const Transfer> leaving(u64 start, u64 end) const;
  std::span<const AddressCount> samples_in(u64 start, u64 end) const;
};

}  // namespace temper
