// Spends its time in known places: under recursion, in inlined code, in a library and its PLT stub, in a
// signal handler, in the vDSO and the kernel, in a forked child and in a child that execs.
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

unsigned long library_step(unsigned long value);
unsigned long library_work(unsigned long rounds);

enum { Rounds = 10000000 };
static volatile unsigned long sink;

static inline __attribute__((always_inline)) void spin(void) {
  for (unsigned long i = 0; i < Rounds; ++i) sink = sink * 7 + i;
}

APART void bottom(void) { spin(); }
APART void in_child(void) { spin(); }
APART void after_exec(void) { spin(); }
APART void in_handler(int number) { spin(); }

APART void recurse(int depth) {
  if (depth == 0) {
    bottom();
  } else {
    recurse(depth - 1);
  }
  ++sink;
}

APART void call_out(void) {
  sink = library_work(Rounds);
  for (int i = 0; i < Rounds; ++i) sink = library_step(i);
  struct timespec now;
  for (int i = 0; i < Rounds / 50; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
  for (int i = 0; i < Rounds / 200; ++i) sink = getppid();
}

int main(int argc, char** argv) {
  if (argc > 1) {
    after_exec();
    return 0;
  }
  if (fork() == 0) {
    in_child();
    execl(argv[0], argv[0], "again", NULL);
    return 1;
  }
  recurse(5);
  call_out();
  signal(SIGUSR1, in_handler);
  raise(SIGUSR1);
  wait(NULL);
  return 0;
}
