#pragma once

#include <array>
#include <optional>
#include <string>

#include "workflow/command_runner.h"
#include "workflow/output_check.h"

namespace temper {

struct StreamReport {
  std::string_view name;
  u64 bytes;
  Variation unchecked;
};

struct CheckReport {
  size_t original_runs;
  size_t tuned_runs;
  std::array<StreamReport, 2> streams;  // standard output, then standard error
};

// The original and the tuned program side by side. Every run, timed or not, is evidence on whether they
// behave alike.
class Trial {
 public:
  // Runs the original once, for reference. `name` stands for the program in messages.
  Trial(CommandRunner& runner, std::string name, std::string original, std::string tuned);

  // Each returns the seconds that the run took.
  double run_original();
  double run_tuned();

  // Runs both until every difference so far has proved to be the program's own variation. Throws if one has
  // not.
  void settle();

  double reference_seconds() const { return reference_.ending.seconds; }
  CheckReport report() const;

 private:
  Run successful_original_run();
  void add_original(const Run& run);
  void run_hindered_original();
  size_t doubt_count() const;
  bool always_differs() const;
  [[noreturn]] void reject() const;

  CommandRunner& runner_;
  std::string name_;
  std::string original_;
  std::string tuned_;
  size_t original_runs_ = 1;
  size_t tuned_runs_ = 0;
  size_t tuned_failures_ = 0;
  std::optional<Run> failed_run_;
  Run reference_;
  std::array<OutputCheck, 2> streams_;
};

}  // namespace temper
