#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "common.h"

static jmp_buf recovery;
static sigjmp_buf signal_recovery;
static ucontext_t main_context, coroutine_context;

OPAQUE long hot_descend(long depth, long x) {
  if (depth > 0) return note(hot_descend(depth - 1, x)) + 1;
  if (x % 3 == 0) longjmp(recovery, 1);
  if (UNLIKELY(x == 31)) longjmp(recovery, 2);
  return x;
}

OPAQUE long hot_recover(long x) {
  switch (setjmp(recovery)) {
    case 0:
      return hot_descend(x % 4, x);
    case 1:
      return note(100);
    default:
      return note_rare(200);
  }
}

OPAQUE void hot_jumping_handler(UNUSED int signal) { siglongjmp(signal_recovery, 1); }

OPAQUE long hot_recover_from_signal(long x) {
  if (sigsetjmp(signal_recovery, 1) != 0) return note(300);
  if (x % 5 == 0) raise(SIGUSR1);
  return x;
}

OPAQUE void hot_coroutine(void) {
  for (long turn = 0;; ++turn) {
    turn > 25 ? note_rare(turn) : note(turn);
    swapcontext(&coroutine_context, &main_context);
  }
}

int main(int argc, char** argv) {
  static char stack[1 << 16];
  getcontext(&coroutine_context);
  coroutine_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&coroutine_context, hot_coroutine, 0);
  signal(SIGUSR1, hot_jumping_handler);
  for (long x = 0; x < (takes_cold_paths(argc, argv) ? 40 : 20); ++x) {
    note(hot_recover(x));
    note(hot_recover_from_signal(x));
    swapcontext(&main_context, &coroutine_context);
  }
  SHOW(trace);
  return 0;
}
