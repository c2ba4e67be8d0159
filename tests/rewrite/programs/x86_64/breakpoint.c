// The program goes on after a breakpoint whose signal it handles, and after a trap that it steps over.
#define _GNU_SOURCE
#include <signal.h>
#include <ucontext.h>

#include "../common.h"

static void on_trap(int number) { note(number); }

OPAQUE int hot_stops_if_odd(int value) {
  if (value % 2 != 0) {
    __asm__ volatile("int3" : "+r"(value));
    value *= 7;
  }
  return value + 1;
}

static void step_over(UNUSED int number, UNUSED siginfo_t* info, void* context) {
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

OPAQUE int hot_traps_if_odd(int value) {
  if (value % 2 != 0) {
    __asm__ volatile("ud2" : "+r"(value));
    value *= 7;
  }
  return value + 1;
}

int main(void) {
  sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step_over, .sa_flags = SA_SIGINFO}, NULL);
  for (int i = 0; i < 4; ++i) SHOW(hot_traps_if_odd(i));
  signal(SIGTRAP, on_trap);
  for (int i = 0; i < 4; ++i) SHOW(hot_stops_if_odd(i));
  SHOW(trace);
  return 0;
}
