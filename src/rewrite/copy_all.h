#pragma once

#include "rewrite/function_copy.h"
#include "rewrite/summary.h"

namespace temper {

// Calls `copy` in parallel for every function that can be moved, and lists the others in `summary`. The
// copies are in address order.
std::vector<FunctionCopy> copy_all(const Program& program, RewriteSummary& summary,
                                   absl::FunctionRef<FunctionCopy(const Graph&)> copy);

// Throws Error if there are none.
void summarize_copies(const Program& program, std::span<const FunctionCopy> copies, RewriteSummary& summary);

}  // namespace temper
