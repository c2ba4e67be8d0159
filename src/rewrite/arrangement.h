#pragma once

#include <array>

#include "profile/graph_counts.h"
#include "rewrite/patches.h"

namespace temper {

// The two pieces in which a function's copy is placed.
enum Fragment : u8 { Hot, Cold };
inline constexpr std::array fragments{Hot, Cold};

struct Destination {
  BlockId block;  // no_id outside the function
  u64 address;
};

struct PlacedBlock {
  BlockId id;
  // The edge that a conditional branch takes, and the one that control follows otherwise. Either may be null.
  const Edge* branch = nullptr;
  const Edge* onward = nullptr;
  bool needs_jump = false;  // `onward` does not lead to the next block
  bool starts_loop = false;
};

// Where the blocks of a function go. One that is in neither fragment is used in the old code.
struct Arrangement {
  std::array<std::vector<PlacedBlock>, 2> placed;
  // For each block, where a jump to it really goes, once blocks that only jump on are skipped.
  std::vector<Destination> forward;
  std::vector<Patch> patches;

  Destination destination(const Edge& edge) const {
    return edge.to == no_id ? Destination{no_id, edge.address} : forward[edge.to];
  }
};

Arrangement arrange_by_profile(const Program& program, const Graph& graph, const GraphCounts& counts);
Arrangement arrange_at_random(const Program& program, const Graph& graph, u64 seed);
// Copies every block that can be reached, in the compiler's order.
Arrangement arrange_unchanged(const Program& program, const Graph& graph);

}  // namespace temper
