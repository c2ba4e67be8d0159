// Traps at the bottom of a known chain of calls, and writes what a DWARF sample would hold: the registers in
// perf's order, and then the stack.
#define _GNU_SOURCE
#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static char* stack_top;
static volatile int sink;

static void write_sample(int number, siginfo_t* info, void* context) {
  const mcontext_t* state = &((ucontext_t*)context)->uc_mcontext;
  unsigned long registers[33] = {0};
#ifdef __aarch64__
  memcpy(registers, state->regs, sizeof state->regs);
  registers[32] = state->pc;
  char* stack = (char*)(registers[31] = state->sp);
#else
  const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP};
  for (int i = 0; i < 9; ++i) registers[i] = state->gregs[order[i]];
  for (int i = 0; i < 8; ++i) registers[16 + i] = state->gregs[REG_R8 + i];
  char* stack = (char*)registers[7];
#endif
  _exit(write(1, registers, sizeof registers) < 0 || write(1, stack, stack_top - stack) < 0);
}

APART void leaf(void) { __builtin_trap(); }

// Its frame is found through a register, or on x86-64 through an expression.
APART void realigned(int size) {
  __attribute__((aligned(128))) volatile char aligned[128];
  volatile char* varying = alloca(size);
  aligned[0] = varying[0] = 1;
  leaf();
  sink = aligned[0] + varying[0];
}

APART void recurse(int depth) {
  if (depth == 0) {
    realigned(100);
  } else {
    recurse(depth - 1);
  }
  sink = depth;
}

int main(int argc, char** argv) {
  stack_top = (char*)argv;
  const struct sigaction action = {.sa_sigaction = write_sample, .sa_flags = SA_SIGINFO};
  sigaction(SIGILL, &action, NULL);
  sigaction(SIGTRAP, &action, NULL);
  recurse(2);
  return 1;
}
