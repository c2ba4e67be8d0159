#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workflow/speedup.h"
#include "workflow/trial.h"

namespace temper {

struct TuneRequest {
  std::vector<std::string> command;
  std::vector<std::string> runner;    // an emulator and its options, to go before the command
  std::optional<std::string> target;  // by default, the command's own program
  std::optional<std::string> output;  // by default, NAME.tuned
  std::optional<u64> rounds;          // by default, as many as fit the budget; zero skips the timing
  bool no_namespace = false;
};

struct TuneResult {
  std::string target;
  std::string output;
  u64 functions_moved;
  double moved_instruction_share;
  CheckReport check;
  bool is_emulated;  // if so, nothing was timed
  std::optional<Speedup> speedup;
};

// Profiles the command, rewrites its target, checks that the result behaves the same, and times both. The
// output is written last, so a failure or an interruption leaves nothing behind.
TuneResult tune(const TuneRequest& request);

}  // namespace temper
