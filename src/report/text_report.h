#pragma once

#include <optional>
#include <string>

#include "analysis/analysis.h"

namespace temper::report {

struct TextOptions {
  std::optional<size_t> rows;  // in each table; by default 20 functions and 10 of everything else
  bool full_names = false;
};

std::string text_report(const analysis::Analysis& analysis, const TextOptions& options);

}  // namespace temper::report
