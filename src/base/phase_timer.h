#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace temper {

// Wall time of the consecutive phases of a command, for --time.
class PhaseTimer {
 public:
  struct Phase {
    std::string name;
    double seconds;
  };

  // Ends the phase that began at construction or at the previous call.
  void finished(std::string name) {
    const Clock::time_point now = Clock::now();
    phases_.push_back({std::move(name), std::chrono::duration<double>(now - start_).count()});
    start_ = now;
  }

  const std::vector<Phase>& phases() const { return phases_; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  std::vector<Phase> phases_;
};

}  // namespace temper
