#pragma once

#include "rewrite/arrangement.h"

namespace temper {

// What the profiled run would execute under a layout, in the rows of BOLT's -dyno-stats.
class DynoStats {
 public:
  struct Row {
    std::string_view name;
    u64 count;
  };

  static DynoStats of_original(const Program& program, const Graph& graph, const GraphCounts& counts);
  static DynoStats of_copy(const Program& program, const Graph& graph, const GraphCounts& counts,
                           const Arrangement& arrangement);

  void add(const DynoStats& other);
  std::vector<Row> rows() const;

 private:
  enum Field : u8 {
    ForwardBranches,
    TakenForward,
    BackwardBranches,
    TakenBackward,
    Jumps,
    Calls,
    IndirectCalls,
    PltCalls,
    Instructions,
    Loads,
    Stores,
    TableJumps,
    UnknownJumps,
    FieldCount,
  };
  class Tally;

  std::array<u64, FieldCount> fields_{};
};

}  // namespace temper
