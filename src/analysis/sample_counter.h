#pragma once

#include "analysis/analysis.h"
#include "symbolize/open_files.h"

namespace temper::analysis {

struct CountedSamples {
  std::vector<symbolize::Site> sites;  // sorted and distinct; the events' places are indexes into these
  std::vector<EventProfile> events;    // those that have samples, still without the tables that need symbols
  recording::Tally tally;
};

// Counts the samples of `pids`, or of all processes if that is empty. Memory follows distinct stacks.
CountedSamples count_samples(const recording::Recording& recording, std::span<const u64> pids,
                             symbolize::OpenFiles& files);

}  // namespace temper::analysis
