#pragma once

#include <span>
#include <vector>

#include "layout/chain_merger.h"

// The ext-TSP model of a function: what each jump earns, by where its ends are placed.
namespace temper::layout {

constexpr i64 kForwardReach = 1024;
constexpr i64 kBackwardReach = 640;
constexpr double kShortJumpWorth = 0.1;

// What one taken jump earns, if its target is `displacement` bytes after the end of its source.
inline double short_jump_worth(i64 displacement) {
  constexpr double kForwardSlope = 1.0 / kForwardReach;
  constexpr double kBackwardSlope = -1.0 / kBackwardReach;
  const auto bytes = static_cast<double>(displacement);
  return kShortJumpWorth * std::max(0.0, 1 - std::max(bytes * kForwardSlope, bytes * kBackwardSlope));
}

// From the end of one piece to the start of another.
struct Jump {
  u32 from;
  u32 to;
  double count;
  bool conditional;

  // An unconditional jump that falls through also saves its instruction.
  double fall_through_score() const { return conditional ? count : 1.05 * count; }
  double score(i64 displacement) const {
    return displacement == 0 ? fall_through_score() : count * short_jump_worth(displacement);
  }
};

struct JumpGraph {
  std::vector<Piece> pieces;
  std::vector<Jump> jumps;  // at most one for each ordered pair of pieces
};

JumpGraph jump_graph_of(const WeightedGraph& graph);

// Lists of indexes, one for each key, in two flat arrays.
class Groups {
 public:
  // Calls `each(add)` twice; each time it must make the same calls of add(key, index).
  template <typename Each>
  Groups(size_t keys, const Each& each) : starts_(keys + 2) {
    each([&](u32 key, u32) { ++starts_[key + 2]; });
    for (size_t key = 2; key < starts_.size(); ++key) starts_[key] += starts_[key - 1];
    members_.resize(starts_.back());
    each([&](u32 key, u32 index) { members_[starts_[key + 1]++] = index; });
  }

  size_t size() const { return starts_.size() - 2; }
  std::span<const u32> operator[](size_t key) const {
    return {members_.data() + starts_[key], members_.data() + starts_[key + 1]};
  }

 private:
  std::vector<u32> starts_;
  std::vector<u32> members_;
};

}  // namespace temper::layout
