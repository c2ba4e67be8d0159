#pragma once

#include "cli/command_line.h"
#include "rewrite/summary.h"

namespace temper::cli {

// How `instrument` and `optimize` tell what they did.
struct SummaryOptions {
  bool json = false;
  bool time = false;

  void add_to(Command& command);
};

void print_summary(const RewriteSummary& summary, const std::string& output, const SummaryOptions& options);

}  // namespace temper::cli
