#pragma once

#include "analysis/analysis.h"

namespace temper::report {

// Prints at most `rows` rows of each table for each event.
void print_json_report(const analysis::Analysis& analysis, size_t rows);

}  // namespace temper::report
