#pragma once

#include "analysis/analysis.h"

namespace temper::analysis {

// Sums each event's stacks and SPE counts into its tables, and fills `function_of_line`.
void fill_tables(Analysis& analysis);

}  // namespace temper::analysis
