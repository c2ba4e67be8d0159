#include <execinfo.h>
#include <signal.h>

#include "common.h"

OPAQUE int hot_depth(void) {
  void* frames[64];
  return backtrace(frames, 64);
}

// The early return needs no frame, so blocks differ in their unwind state; and one of them is cold.
OPAQUE long hot_shrink_wrapped(long x, int levels) {
  if (x < 0) return 0;
  const long before = note(x) % 5;
  if (UNLIKELY(x > 20)) {
    note_rare(x);
    SHOW(hot_depth());
  }
  const long inner = levels > 0 ? hot_shrink_wrapped(x, levels - 1) : hot_depth();
  return note(inner + before) % 2 + inner;
}

static volatile int depth_in_handler;

// Returns through the C library's signal trampoline, whose unwind entry starts a byte early.
OPAQUE void hot_handler(UNUSED int signal) { depth_in_handler = hot_depth(); }

OPAQUE long hot_interrupted(long x) {
  raise(SIGUSR1);
  return note(x) + depth_in_handler;
}

int main(int argc, char** argv) {
  signal(SIGUSR1, hot_handler);
  for (long x = -3; x < (takes_cold_paths(argc, argv) ? 23 : 5); ++x) SHOW(hot_shrink_wrapped(x, x & 3));
  SHOW(hot_interrupted(1));
  SHOW(depth_in_handler);
  return 0;
}
