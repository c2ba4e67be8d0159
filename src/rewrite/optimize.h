#pragma once

#include "rewrite/summary.h"

namespace temper {

struct OptimizeRequest {
  std::string binary;
  std::string output;
  std::vector<std::string> profiles;
  std::vector<u64> pids;  // the processes to take from recordings; none means all
  // Lays every function out at random, and needs no profile.
  std::optional<u64> shuffle_seed;
  bool wants_dyno_stats = false;
};

RewriteSummary optimize(const OptimizeRequest& request);

}  // namespace temper
