#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "layout/weighted_graph.h"

namespace temper::layout {

constexpr u32 kNone = ~u32{0};

// Code that stays together. Counts are floating-point, because their sums can pass 2^64.
struct Piece {
  u64 size = 0;
  double count = 0;

  double density() const { return count / static_cast<double>(size); }
  Piece operator+(const Piece& other) const { return {size + other.size, count + other.count}; }
};

inline u64 size_of(const WeightedNode& node) { return std::max<u32>(node.size, 1); }

// A piece for each node, whose count is raised to what flows in and to what flows out.
std::vector<Piece> pieces_of(const WeightedGraph& graph);

// A transfer of control from a place in one piece to a place in another.
struct Arc {
  u32 from;
  u32 to;
  u64 from_offset;
  u64 to_offset;
  double count;
};

class MergeObjective {
 public:
  virtual ~MergeObjective() = default;

  // What one transfer earns if its target is `displacement` bytes after its source.
  virtual double closeness(i64 displacement) const = 0;
  // The worth of joining two chains, when the arcs between them would earn `earned`.
  virtual double gain(double earned, const Piece& one, const Piece& other) const = 0;
};

struct MergeLimits {
  u32 pieces_in_chain;
  bool keep_first;  // piece 0 stays at the front
};

// Starts with a chain for each piece, and keeps putting the pair of chains with the best gain end to end.
// Returns the pieces chain by chain, in order of falling density.
std::vector<u32> merge_chains(std::span<const Piece> pieces, std::span<const Arc> arcs,
                              const MergeObjective& objective, MergeLimits limits);

}  // namespace temper::layout
