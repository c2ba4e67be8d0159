#pragma once

#include "profile/profile.h"
#include "profile/recorded_binary.h"

namespace temper {

// Code ran straight from `start` to the branch at `from`, which led to `to`. Addresses are the binary's own;
// 0 is outside it, or not known.
struct BranchTrace {
  u64 start;
  u64 from;
  u64 to;
  u64 count;
  bool is_taken;
  bool is_mispredicted;
  // The recording also tells of the run that starts at `to`.
  bool is_followed;
};

// What a recording says of one binary, by distinct address. The order of the traces does not depend on
// threads.
struct RecordedCounts {
  std::vector<BranchTrace> stack_traces;
  std::vector<BranchTrace> spe_traces;
  // Of the SPE branch records in the binary, the share that have a previous branch target.
  double previous_target_share = 0;
  // From samples that have no branch history. An address may come more than once.
  std::vector<AddressCount> samples;
  std::vector<std::string> sampled_events;
  // In the binary's file, but not in its code.
  u64 unmatched = 0;
  recording::Tally tally;
};

// Takes only the processes in `pids`, if there are any.
RecordedCounts count_by_address(const recording::Recording& recording, const RecordedBinary& binary,
                                const ElfFile& elf, std::span<const u64> pids);

}  // namespace temper
