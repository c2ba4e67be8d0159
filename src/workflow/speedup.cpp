#include "workflow/speedup.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace temper {
namespace {

constexpr double budget_seconds = 20;
// The interval from this many rounds can ignore one disturbed run, which is worth a longer wait.
constexpr double sturdy_rounds = 12;
constexpr double longest_budget_seconds = 120;
constexpr double most_planned_rounds = 100;
constexpr double tail_probability = 0.025;

double median_of(std::vector<double>& values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The largest k such that, for `count` values with random signs, P(sum of positive ranks <= k) fits one tail.
size_t critical_rank_sum(size_t count) {
  std::vector<double> ways(count * (count + 1) / 4 + 1);
  ways[0] = 1;
  for (size_t rank = 1; rank <= count; ++rank) {
    for (size_t sum = ways.size() - 1; sum >= rank; --sum) ways[sum] += ways[sum - rank];
  }
  const double allowed = std::ldexp(tail_probability, static_cast<int>(count));
  size_t sum = 0;
  for (double total = ways[0]; total + ways[sum + 1] <= allowed;) total += ways[++sum];
  return sum;
}

std::vector<double> pairwise_means(const std::vector<double>& values) {
  std::vector<double> means;
  for (size_t i = 0; i < values.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) means.push_back((values[i] + values[j]) / 2);
  }
  return means;
}

}  // namespace

size_t planned_rounds(double seconds_per_run) {
  const auto fitting = [&](double seconds) { return seconds / (2 * seconds_per_run); };
  const double fewest = std::clamp<double>(fitting(longest_budget_seconds), fewest_rounds, sturdy_rounds);
  const double rounds = std::clamp(fitting(budget_seconds), fewest, most_planned_rounds);
  // An even number lets each program go first equally often.
  return static_cast<size_t>(rounds) / 2 * 2;
}

Speedup estimate_speedup(std::span<const Round> rounds) {
  std::vector<double> original;
  std::vector<double> tuned;
  std::vector<double> log_ratios;
  for (const Round& round : rounds) {
    original.push_back(round.original_seconds);
    tuned.push_back(round.tuned_seconds);
    log_ratios.push_back(std::log(round.original_seconds / round.tuned_seconds));
  }
  std::vector<double> means = pairwise_means(log_ratios);
  const double centre = median_of(means);
  const size_t dropped = critical_rank_sum(rounds.size());
  return {.rounds = rounds.size(),
          .median = {median_of(original), median_of(tuned)},
          .estimate = std::exp(centre),
          .low = std::exp(means[dropped]),
          .high = std::exp(means[means.size() - 1 - dropped])};
}

}  // namespace temper
