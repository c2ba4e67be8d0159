#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "profile/profile.h"
#include "program/graph.h"

namespace temper {

// A profile on one function's graph.
struct GraphCounts {
  struct Call {
    BlockId block;
    u64 target;  // 0 if unknown
    u64 count;
    u64 mispredictions;
  };

  std::vector<u64> blocks;
  std::vector<u64> edges;
  std::vector<u64> edge_mispredictions;
  std::vector<bool> edge_is_given;  // if not, its count follows from those around it
  // Calls and indirect jumps out of the function. Direct jumps out of it are edges.
  std::vector<Call> calls;
  // From other functions and from outside the binary.
  std::span<const Transfer> arrivals;
  u64 executions = 0;
  // From a profile without branches, which gives only these and a guess at the calls.
  u64 samples = 0;
  // The counts that start in the function, and those of them that fit nothing in its graph.
  u64 total = 0;
  u64 unmatched = 0;
};

// Returns the share of a profile that does not fit the program, or throws Error if that is most of it.
double check_match(const Program& program, const std::string& source, u64 unmatched, u64 total);

// The functions that a profile touches.
class ProfiledFunctions {
 public:
  // `source` names the profile in messages.
  ProfiledFunctions(const Program& program, const Profile& profile, std::string source);

  const Profile& profile() const { return profile_; }
  std::span<const FunctionId> ids() const { return ids_; }

  // Calls `visit` in parallel for each, with its index in ids(). Throws Error afterwards if the profile
  // turned out to be for other code.
  void for_each(absl::FunctionRef<void(size_t, const Graph&, const GraphCounts&)> visit) const;

 private:
  const Program& program_;
  const Profile& profile_;
  std::string source_;
  std::vector<FunctionId> ids_;
  std::vector<Transfer> arrivals_;  // by the function they reach
  std::vector<u32> first_arrival_;  // for each index, and one more
};

}  // namespace temper
