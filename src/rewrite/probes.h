#pragma once

#include "base/byte_buffer.h"
#include "rewrite/arrangement.h"

namespace temper {

// Where a function's counters go. Each is a number within the function, or no_id for none.
struct Probes {
  struct InBlock {
    u32 counter = no_id;
    InstructionId before = no_id;
    bool flags_are_live = false;
    // Counts only those who come from outside the graph: callers, the unwinder, or a patch.
    u32 arrival_counter = no_id;
    bool flags_are_live_at_start = false;
    // The call or system call that ends the block may return in another process or thread.
    bool checks_thread = false;
    // The indirect transfer that ends the block reports its target.
    bool counts_target = false;
  };

  std::vector<InBlock> blocks;
  std::vector<u32> edge_counters;
  std::vector<bool> flags_are_live_on_edge;
  u32 counter_count = 0;
  u32 target_site_count = 0;
  ByteBuffer arcs;  // as runtime/counts_format.h describes
};

// `stays` tells which functions are known not to be instrumented.
Probes plan_probes(const Program& program, const Graph& graph, const Arrangement& arrangement,
                   const std::vector<bool>& stays);

}  // namespace temper
