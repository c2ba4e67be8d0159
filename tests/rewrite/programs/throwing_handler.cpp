// Needs GCC's -fnon-call-exceptions: the exception starts at a load, not at a call.
#include <signal.h>

#include "common.h"

struct Guard {
  ~Guard() { note(1); }
};

OPAQUE void hot_handler(int signal) { throw signal; }

// The faulting load is the function's first instruction.
OPAQUE long hot_load(volatile long* address) { return *address * 1000003 + 5; }

OPAQUE long hot_guarded_loads(volatile long* first, volatile long* second) {
  Guard guard;
  try {
    note(*first);
  } catch (int signal) {
    return -signal;
  }
  return hot_load(second);
}

int main(int argc, char** argv) {
  struct sigaction action = {};
  action.sa_handler = hot_handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
  long value = 42;
  for (int i = 0; i < (takes_cold_paths(argc, argv) ? 20 : 6); ++i) {
    try {
      SHOW(hot_guarded_loads(i % 8 == 7 ? nullptr : &value, i % 3 == 2 ? nullptr : &value));
    } catch (int signal) {
      SHOW(signal);
    }
  }
  SHOW(trace);
  return 0;
}
