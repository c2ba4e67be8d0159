#pragma once

#include <absl/container/flat_hash_map.h>

#include "rewrite/function_copy.h"
#include "rewrite/summary.h"

// An AArch64 jump reaches 128 MiB. Beyond that it takes a veneer, which destroys a register, and so serves
// only where a function is entered. Copies that are far from the old code never jump back into the middle of
// it.
namespace temper {

// The copies were made for a place near the old code, and do not fit there.
struct CopiesAreFar {};

// Calls `rewrite`, and once more with far copies if it throws CopiesAreFar.
void rewrite_within_reach(Program& program, RewriteSummary& summary, absl::FunctionRef<void()> rewrite);

// The veneers that one stretch of new code shares.
class Island {
 public:
  void add(Target target) {
    if (slots_.try_emplace({target.kind, target.value}, targets_.size()).second) targets_.push_back(target);
  }

  std::span<const Target> targets() const { return targets_; }
  std::optional<u32> slot_of(Target target) const;

  u64 offset = 0;  // in its section

 private:
  std::vector<Target> targets_;
  absl::flat_hash_map<std::pair<Target::Kind, u64>, u32> slots_;
};

}  // namespace temper
