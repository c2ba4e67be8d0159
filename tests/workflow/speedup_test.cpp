#include "workflow/speedup.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace temper {
namespace {

Speedup from_log_ratios(const std::vector<double>& log_ratios) {
  std::vector<Round> rounds;
  rounds.reserve(log_ratios.size());
  for (const double log_ratio : log_ratios) rounds.push_back({std::exp(log_ratio), 1});
  return estimate_speedup(rounds);
}

TEST(Speedup, TheFewestRoundsSpanTheirWholeRange) {
  const Speedup speedup = from_log_ratios({0.3, 0.1, 0.2, 0.6, 0.5, 0.4});
  EXPECT_NEAR(std::log(speedup.estimate), 0.35, 1e-12);
  EXPECT_NEAR(std::log(speedup.low), 0.1, 1e-12);
  EXPECT_NEAR(std::log(speedup.high), 0.6, 1e-12);
  EXPECT_TRUE(speedup.is_faster());
  EXPECT_TRUE(from_log_ratios({-0.3, -0.1, -0.2, -0.6, -0.5, -0.4}).is_slower());
}

// The published two-sided 5% critical values of the signed-rank statistic.
TEST(Speedup, AgreesWithWilcoxonsTable) {
  for (const auto& [count, critical] : {std::pair{6, 0}, {7, 2}, {10, 8}, {20, 52}, {30, 137}, {50, 434}}) {
    const auto with_losing_rank_sum = [rounds = count](int sum) {
      std::vector<double> log_ratios;
      for (int rank = rounds; rank > 0; --rank) {
        const bool loses = rank <= sum;
        sum -= loses ? rank : 0;
        log_ratios.push_back((loses ? -rank : rank) * 0.001);
      }
      return from_log_ratios(log_ratios);
    };
    EXPECT_TRUE(with_losing_rank_sum(critical).is_faster()) << count;
    EXPECT_FALSE(with_losing_rank_sum(critical + 1).is_faster()) << count;
  }
}

TEST(Speedup, IntervalCoversTheTruthDespiteDriftAndSpikes) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.02);
  std::bernoulli_distribution spike(0.05);
  const auto disturbed = [&](double seconds) { return seconds * noise(random) * (spike(random) ? 3 : 1); };
  constexpr int trials = 2000;
  int covered = 0;
  int detected = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<Round> rounds(30);
    double drift = 1;
    for (Round& round : rounds) {
      drift *= 1.02;
      round = {disturbed(1.05 * drift), disturbed(drift)};
    }
    const Speedup speedup = estimate_speedup(rounds);
    covered += speedup.low <= 1.05 && 1.05 <= speedup.high ? 1 : 0;
    detected += speedup.is_faster() ? 1 : 0;
  }
  EXPECT_NEAR(covered, 0.95 * trials, 0.015 * trials);
  EXPECT_GT(detected, 0.85 * trials);
}

TEST(Speedup, TwelveRoundsWithstandOneDisturbedRun) {
  std::vector<double> log_ratios(12, 0.05);
  log_ratios[3] = -2;
  EXPECT_NEAR(std::log(from_log_ratios(log_ratios).low), 0.05, 1e-12);
}

TEST(Speedup, HandlesTheMostRounds) {
  std::vector<double> log_ratios(most_rounds);
  for (size_t i = 0; i < most_rounds; ++i) log_ratios[i] = (static_cast<double>(i) - 499.5) / 1000;
  // For a uniform spread of width 1, the half-width tends to 1.96 / sqrt(12 n).
  EXPECT_NEAR(std::log(from_log_ratios(log_ratios).high), 1.96 / std::sqrt(12.0 * most_rounds), 0.001);
}

TEST(Speedup, PlansAnEvenNumberOfRoundsWithinBounds) {
  EXPECT_EQ(planned_rounds(0), 100);
  EXPECT_EQ(planned_rounds(0.4), 24);
  EXPECT_EQ(planned_rounds(2), 12);
  EXPECT_EQ(planned_rounds(7), 8);
  EXPECT_EQ(planned_rounds(3600), fewest_rounds);
}

}  // namespace
}  // namespace temper
