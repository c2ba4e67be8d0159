#pragma once

#include <optional>
#include <string>

#include "base/phase_timer.h"
#include "program/obstacle.h"
#include "rewrite/dyno_stats.h"

namespace temper {

struct RewriteSummary {
  struct LeftInPlace {
    std::string name;
    Obstacle obstacle;
    u64 calls = 0;
    u64 instructions = 0;  // executed, as far as the profile shows
  };

  size_t functions_moved = 0;
  // Of the functions that were to be moved; the costliest first.
  std::vector<LeftInPlace> left_in_place;
  u64 hot_bytes = 0;
  u64 cold_bytes = 0;
  // Executed, by the profile; 0 without one.
  u64 instructions = 0;
  u64 moved_instructions = 0;
  std::optional<std::pair<DynoStats, DynoStats>> before_and_after;
  PhaseTimer timer;

  double moved_instruction_share() const {
    return instructions == 0 ? 0
                             : static_cast<double>(moved_instructions) / static_cast<double>(instructions);
  }
};

}  // namespace temper
