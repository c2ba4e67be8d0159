#pragma once

#include <span>
#include <vector>

#include "base/bytes.h"

namespace temper::analysis {

// Shares are taken of `period`, since samples taken at a set frequency stand for different amounts.
struct Cost {
  u64 period = 0;  // events, or nanoseconds for a clock
  u64 samples = 0;

  Cost& operator+=(const Cost& other) {
    period += other.period;
    samples += other.samples;
    return *this;
  }
  Cost operator-(const Cost& other) const { return {period - other.period, samples - other.samples}; }
  auto operator<=>(const Cost&) const = default;
};

// Distinct call stacks. A sample without one is a stack of depth 1.
struct StackSet {
  struct Stack {
    size_t first;
    u32 depth;
    Cost cost;
  };

  std::vector<Stack> stacks;
  std::vector<u32> places;  // indexes into CodeMap::places

  // Innermost first.
  std::span<const u32> places_of(const Stack& stack) const { return {&places[stack.first], stack.depth}; }
};

}  // namespace temper::analysis
