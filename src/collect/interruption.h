#pragma once

#include <sys/types.h>

#include <vector>

namespace temper {

// Puts off death by Ctrl-C, SIGTERM and their like until the stack has unwound. While one exists, such a
// signal kills the running command and makes throw_if_interrupted throw; the destructor raises it again.
class DeferredInterruption {
 public:
  DeferredInterruption();
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;
  ~DeferredInterruption();

 private:
  std::vector<int> caught_;
};

void throw_if_interrupted();

// Names the process group to kill on interruption, at once if that has already come. Zero names none.
void kill_on_interruption(pid_t group);

}  // namespace temper
