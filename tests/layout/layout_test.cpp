#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "layout/cdsort.h"
#include "layout/ext_tsp.h"

namespace temper::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<u32> input_order(const WeightedGraph& graph) {
  std::vector<u32> order(graph.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

bool is_permutation(const WeightedGraph& graph, std::vector<u32> order) {
  std::ranges::sort(order);
  return order == input_order(graph);
}

// Nodes of 16 bytes, with the counts that the edges give them.
WeightedGraph graph_of(size_t nodes, std::vector<WeightedEdge> edges) {
  WeightedGraph graph{std::vector<WeightedNode>(nodes, {.size = 16, .count = 0}), std::move(edges)};
  for (const WeightedEdge& edge : graph.edges) graph.nodes[edge.to].count += edge.count;
  return graph;
}

// Blocks with one or two successors, counted by walking them with biased branches. The last one returns.
WeightedGraph random_function(std::mt19937& random, u32 blocks) {
  WeightedGraph graph = graph_of(blocks, {});
  std::vector<size_t> first_edge;
  std::vector<u32> percent_taken;
  for (u32 block = 0; block + 1 < blocks; ++block) {
    graph.nodes[block].size = 2 + random() % 60;
    first_edge.push_back(graph.edges.size());
    percent_taken.push_back(random() % 4 == 0 ? 0 : 1 + random() % 99);
    graph.edges.push_back({block, block + 1, 0});
    if (percent_taken.back() > 0) {
      graph.edges.push_back({block, static_cast<u32>(1 + random() % (blocks - 1)), 0});
    }
  }
  for (u32 step = 0, block = 0; step < 2000; ++step) {
    ++graph.nodes[block].count;
    if (block + 1 == blocks) {
      block = 0;
      continue;
    }
    WeightedEdge& edge = graph.edges[first_edge[block] + (random() % 100 < percent_taken[block] ? 1 : 0)];
    ++edge.count;
    block = edge.to;
  }
  return graph;
}

// Everything that the interface allows: repeats, self-loops, and sizes and counts at both extremes.
WeightedGraph extreme_graph(std::mt19937& random) {
  const auto count = [&] { return std::array<u64, 5>{0, 1, 1000, u64{1} << 63, ~u64{0}}[random() % 5]; };
  const auto size = [&] { return std::array<u32, 4>{0, 1, 40, ~u32{0}}[random() % 4]; };
  WeightedGraph graph = graph_of(1 + random() % 20, {});
  const auto node = [&] { return static_cast<u32>(random() % graph.nodes.size()); };
  for (WeightedNode& each : graph.nodes) each = {size(), count()};
  for (u32 left = random() % 50; left > 0; --left) graph.edges.push_back({node(), node(), count(), size()});
  return graph;
}

// The best `score` of all orders that keep the first `fixed` nodes in place.
template <typename Score>
double best_of_all_orders(const WeightedGraph& graph, int fixed, const Score& score) {
  std::vector<u32> order = input_order(graph);
  double best = 0;
  do {
    best = std::max(best, score(graph, order));
  } while (std::next_permutation(order.begin() + fixed, order.end()));
  return best;
}

TEST(ExtTspScore, WeighsEachKindOfJump) {
  const WeightedGraph graph{{{10, 0}, {256, 0}, {64, 0}, {2000, 0}},
                            {{0, 1, 100}, {0, 2, 40}, {1, 2, 60}, {1, 2, 40}, {2, 1, 20}, {3, 0, 1000}}};
  const double conditional_fall_through = 100;
  const double forward = 40 * 0.1 * (1 - 256.0 / 1024);
  const double unconditional_fall_through = (60 + 40) * 1.05;
  const double backward = 20 * 0.1 * (1 - 320.0 / 640);
  EXPECT_NEAR(ext_tsp_score(graph, input_order(graph)),
              conditional_fall_through + forward + unconditional_fall_through + backward, 1e-9);
}

TEST(OrderBlocks, PutsTheLikelyArmFirstAndBlocksThatNeverRanLast) {
  EXPECT_THAT(order_blocks(graph_of(6, {{0, 1, 0}, {0, 3, 9}, {1, 2, 0}, {2, 5, 0}, {3, 5, 9}, {4, 5, 0}})),
              ElementsAre(0, 3, 5, 1, 2, 4));
}

TEST(OrderBlocks, RotatesALoopToEndInItsTest) {
  EXPECT_THAT(order_blocks(graph_of(4, {{0, 1, 1}, {1, 2, 100}, {2, 1, 100}, {1, 3, 1}})),
              ElementsAre(0, 2, 1, 3));
}

TEST(OrderBlocks, RotatesALoopSoThatItsBusierExitFallsThrough) {
  const WeightedGraph graph = graph_of(7, {{0, 3, 500},
                                           {1, 2, 4950},
                                           {1, 5, 40},
                                           {2, 3, 4950},
                                           {3, 1, 4990},
                                           {3, 4, 460},
                                           {4, 6, 460},
                                           {5, 6, 40}});
  EXPECT_DOUBLE_EQ(ext_tsp_score(graph, order_blocks(graph)), best_of_all_orders(graph, 1, ext_tsp_score));
}

TEST(OrderBlocks, GivesUpTheHeaviestEdgeForTwoThatWeighMore) {
  EXPECT_THAT(order_blocks(graph_of(3, {{0, 1, 60}, {0, 2, 40}, {2, 1, 40}})), ElementsAre(0, 2, 1));
}

TEST(OrderBlocks, KeepsTheInputOrderOnTies) {
  EXPECT_THAT(order_blocks(graph_of(3, {{0, 2, 5}, {0, 1, 5}})), ElementsAre(0, 1, 2));
  EXPECT_THAT(order_blocks(graph_of(4, {{0, 3, 0}, {3, 1, 0}, {1, 2, 0}})), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(order_blocks({}), IsEmpty());
}

TEST(OrderBlocks, KeepsAFallThroughThatSamplingMissed) {
  const WeightedGraph graph{{{16, 1}, {16, 2}, {16, 9}}, {{0, 1, 0}, {1, 2, 0}}};
  EXPECT_THAT(order_blocks(graph), ElementsAre(0, 1, 2));
}

TEST(OrderBlocks, ComesCloseToTheBestOfAllOrders) {
  std::mt19937 random(1);
  constexpr int kTrials = 300;
  double total = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const WeightedGraph graph = random_function(random, 4 + trial % 5);
    const double share =
        ext_tsp_score(graph, order_blocks(graph)) / best_of_all_orders(graph, 1, ext_tsp_score);
    EXPECT_GT(share, 0.9) << "trial " << trial;
    total += share;
  }
  EXPECT_GT(total / kTrials, 0.998);
}

TEST(OrderBlocks, FindsTheHotPathThroughAHugeScrambledFunction) {
  std::mt19937 random(2);
  WeightedGraph graph = graph_of(100'000, {});
  std::vector<u32> path = input_order(graph);
  std::shuffle(path.begin() + 1, path.end(), random);
  for (size_t i = 1; i < path.size(); ++i) {
    graph.edges.push_back({path[i - 1], path[i], 1000});
    graph.edges.push_back({path[i - 1], path[random() % path.size()], 10});
  }
  EXPECT_TRUE(order_blocks(graph) == path);
}

double call_closeness(const WeightedGraph& graph, std::span<const u32> order) {
  std::vector<double> starts(order.size());
  for (size_t i = 1; i < order.size(); ++i) {
    starts[order[i]] = starts[order[i - 1]] + graph.nodes[order[i - 1]].size;
  }
  double total = 0;
  for (const WeightedEdge& call : graph.edges) {
    total += static_cast<double>(call.count) *
             std::pow(std::abs(starts[call.from] + call.offset - starts[call.to]), -0.25);
  }
  return total;
}

TEST(OrderFunctions, PutsACalleeOnTheSideNearerItsCall) {
  WeightedGraph graph{{{1000, 10}, {20, 10}}, {{0, 1, 10, 990}}};
  EXPECT_THAT(order_functions(graph), ElementsAre(0, 1));
  graph.edges[0].offset = 5;
  EXPECT_THAT(order_functions(graph), ElementsAre(1, 0));
}

TEST(OrderFunctions, SortsUnrelatedFunctionsByDensityAndThenByInputOrder) {
  const WeightedGraph graph{{{10, 0}, {1000, 500}, {10, 50}, {5, 0}, {20, 100}}, {{1, 1, 99999}, {0, 2, 0}}};
  EXPECT_THAT(order_functions(graph), ElementsAre(2, 4, 1, 0, 3));
  EXPECT_THAT(order_functions({}), IsEmpty());
}

TEST(OrderFunctions, KeepsARareCalleeOutOfBusyCode) {
  const WeightedGraph graph{{{4000, 100'000}, {50'000, 1}, {4000, 90'000}}, {{0, 1, 1, 3990}}};
  EXPECT_THAT(order_functions(graph), ElementsAre(0, 2, 1));
}

TEST(OrderFunctions, ComesCloseToTheBestOfAllOrders) {
  std::mt19937 random(3);
  constexpr int kTrials = 100;
  double total = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    WeightedGraph graph = random_function(random, 6);
    std::erase_if(graph.edges, [](const WeightedEdge& call) { return call.from == call.to; });
    for (WeightedEdge& call : graph.edges) call.offset = 1 + random() % (graph.nodes[call.from].size - 1);
    total += call_closeness(graph, order_functions(graph)) / best_of_all_orders(graph, 0, call_closeness);
  }
  EXPECT_GT(total / kTrials, 0.95);
}

TEST(OrderFunctions, PairsCallersWithTheirCalleesDespiteAHub) {
  constexpr u32 kPairs = 20'000;
  constexpr u32 kHub = 2 * kPairs;
  std::vector<WeightedEdge> calls;
  for (u32 caller = 0; caller < kPairs; ++caller) {
    calls.push_back({caller, kPairs + caller, 100, 12});
    calls.push_back({caller, kHub, 1, 4});
  }
  const std::vector<u32> order = order_functions(graph_of(kHub + 1, calls));
  u32 adjacent = 0;
  for (size_t i = 1; i < order.size(); ++i) {
    adjacent += order[i - 1] < kPairs && order[i] == order[i - 1] + kPairs ? 1 : 0;
  }
  EXPECT_EQ(adjacent, kPairs);
}

TEST(Layout, ExtremeGraphsGivePermutations) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 3000; ++trial) {
    const WeightedGraph graph = extreme_graph(random);
    const std::vector<u32> blocks = order_blocks(graph);
    ASSERT_TRUE(is_permutation(graph, blocks)) << "trial " << trial;
    ASSERT_EQ(blocks.front(), 0U) << "trial " << trial;
    ASSERT_TRUE(std::isfinite(ext_tsp_score(graph, blocks))) << "trial " << trial;
    ASSERT_TRUE(is_permutation(graph, order_functions(graph))) << "trial " << trial;
  }
}

}  // namespace
}  // namespace temper::test
