#pragma once

#include "recording/recording.h"

namespace temper::recording {

// How a recording's samples divide. An SPE record is a sample here.
struct Inventory {
  Tally tally;
  std::vector<u64> samples_by_event;
  std::vector<u64> samples_by_file;
  u64 unmapped_samples = 0;
  u64 wrong_path_samples = 0;
  u64 samples_with_previous_target = 0;
  u64 branch_entries = 0;
  u64 duration = 0;  // in nanoseconds from the first sample to the last

  // Those with the most samples first.
  std::vector<FileId> files_by_samples() const;
};

Inventory take_inventory(const Recording& recording);

}  // namespace temper::recording
