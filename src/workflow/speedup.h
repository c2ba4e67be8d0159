#pragma once

#include <cstddef>
#include <span>

namespace temper {

// One run of each program, back to back.
struct Round {
  double original_seconds;
  double tuned_seconds;
};

// With fewer rounds, even a clean sweep could be chance more often than one time in twenty.
constexpr size_t fewest_rounds = 6;
constexpr size_t most_rounds = 1000;

// The original's time divided by the tuned program's.
struct Speedup {
  size_t rounds;
  Round median;
  double estimate;
  // The ends of the 95% confidence interval.
  double low;
  double high;

  bool is_faster() const { return low > 1; }
  bool is_slower() const { return high < 1; }
};

// How many rounds fit the time budget. The number is fixed before timing starts, because stopping when the
// result looks good would let noise win.
size_t planned_rounds(double seconds_per_run);

// The Hodges-Lehmann estimate over the rounds' log ratios, with Wilcoxon's exact signed-rank interval.
// Pairing cancels drift, and ranks keep a run that something else disturbed from swamping the rest.
Speedup estimate_speedup(std::span<const Round> rounds);

}  // namespace temper
