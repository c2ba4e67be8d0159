// Makes the program go on after each brk.
#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

static void step_over(int number, siginfo_t* info, void* context) {
  (void)number;
  (void)info;
  ((ucontext_t*)context)->uc_mcontext.pc += 4;
}

__attribute__((constructor)) static void install(void) {
  const struct sigaction action = {.sa_sigaction = step_over, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
}
