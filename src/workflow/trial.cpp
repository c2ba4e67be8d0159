#include "workflow/trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/terminal.h"

namespace temper {
namespace {

constexpr std::array<std::string_view, 2> stream_names = {"standard output", "standard error"};

// How many runs of the original in a row may excuse nothing before a difference stands.
size_t patience(double seconds_per_run) {
  constexpr double budget_seconds = 10;
  return static_cast<size_t>(std::clamp(budget_seconds / seconds_per_run, 6.0, 40.0));
}

}  // namespace

Trial::Trial(CommandRunner& runner, std::string name, std::string original, std::string tuned)
    : runner_(runner),
      name_(std::move(name)),
      original_(std::move(original)),
      tuned_(std::move(tuned)),
      reference_(successful_original_run()),
      streams_{OutputCheck(as_text(reference_.out.bytes())), OutputCheck(as_text(reference_.err.bytes()))} {}

Run Trial::successful_original_run() {
  Run run = runner_.run(original_);
  if (run.ending.succeeded() && run.skipped_target) {
    throw Error(name_, "the command did not run this file again when repeated",
                "give a command that does all its work every time, as make does with -B");
  }
  if (run.ending.succeeded()) return run;
  show_error_tail(run);
  throw Error(name_,
              fmt::format("the command {} when run again with the original program", run.ending.describe()),
              "give a command that succeeds every time it is repeated");
}

void Trial::add_original(const Run& run) {
  ++original_runs_;
  streams_[0].add_original(as_text(run.out.bytes()));
  streams_[1].add_original(as_text(run.err.bytes()));
}

double Trial::run_original() {
  const Run run = successful_original_run();
  add_original(run);
  return run.ending.seconds;
}

// A program that prints its running time coarsely may repeat the figure until it gets faster. Slowing the
// original down shows which words depend on speed.
void Trial::run_hindered_original() {
  const Run run = runner_.run(original_, true);
  if (run.ending.succeeded()) add_original(run);
}

double Trial::run_tuned() {
  Run run = runner_.run(tuned_);
  const double seconds = run.ending.seconds;
  ++tuned_runs_;
  if (run.ending.succeeded()) {
    streams_[0].add_tuned(as_text(run.out.bytes()));
    streams_[1].add_tuned(as_text(run.err.bytes()));
  } else {
    ++tuned_failures_;
    failed_run_ = std::move(run);
  }
  return seconds;
}

size_t Trial::doubt_count() const {
  return (failed_run_ ? 1 : 0) + streams_[0].doubt_count() + streams_[1].doubt_count();
}

bool Trial::always_differs() const {
  return tuned_failures_ == tuned_runs_ || std::ranges::any_of(streams_, &OutputCheck::always_differs);
}

void Trial::settle() {
  size_t fewest_doubts = doubt_count();
  if (fewest_doubts != 0) {
    progress("two runs differed: repeating them to see what the original varies by itself");
  }
  for (size_t fruitless = 0, doubts = fewest_doubts; doubts != 0;) {
    if (fruitless == patience(reference_seconds())) reject();
    if (fruitless == 2) run_hindered_original();
    run_original();
    if (always_differs()) run_tuned();
    doubts = doubt_count();
    fruitless = doubts < fewest_doubts ? 0 : fruitless + 1;
    fewest_doubts = std::min(fewest_doubts, doubts);
  }
}

void Trial::reject() const {
  std::string finding;
  if (failed_run_) {
    show_error_tail(*failed_run_);
    finding = "the command " + failed_run_->ending.describe();
  } else {
    const bool blames_output =
        always_differs() ? streams_[0].always_differs() : streams_[0].doubt_count() != 0;
    const size_t stream = blames_output ? 0 : 1;
    finding = fmt::format("{} {}", stream_names[stream], streams_[stream].describe_doubt());
  }
  const bool always = failed_run_ ? tuned_failures_ == tuned_runs_ : always_differs();
  throw Error(
      name_,
      fmt::format("in {} {} runs of the tuned program, and none of {} of the original, {}",
                  always ? "all" : "some of", tuned_runs_, original_runs_, finding),
      always ? "keep the original, and report a fault in Temper unless the program reads its own file"
             : "rare variation cannot be told from a fault, so make the command deterministic and try again");
}

CheckReport Trial::report() const {
  return {original_runs_,
          tuned_runs_,
          {{{stream_names[0], reference_.out.bytes().size(), streams_[0].variation()},
            {stream_names[1], reference_.err.bytes().size(), streams_[1].variation()}}}};
}

}  // namespace temper
