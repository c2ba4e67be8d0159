// Does ARGV[2] units of work with known counts, in the manner that ARGV[1] names. Compiled at -O0, so that
// its branches are the ones written here.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

OPAQUE void quarter() {}
OPAQUE void rest() {}
OPAQUE void even() {}
OPAQUE void odd() {}
OPAQUE void reached() {}
OPAQUE void recovered() {}

OPAQUE void branch(long i) {
  if (i % 4 == 0) {
    quarter();
  } else {
    rest();
  }
}

OPAQUE void dispatch(long i) {
  static void (*const targets[])() = {even, odd, even, rest};
  targets[i % 4]();
}

static long units;

OPAQUE void* work(void*) {
  for (long i = 0; i < 4 * units; ++i) {
    branch(i);
    dispatch(i);
  }
  return nullptr;
}

static jmp_buf recovery;

OPAQUE void leave_by_throw() { throw 1; }
OPAQUE void leave_by_longjmp() { longjmp(recovery, 1); }
OPAQUE void leave_by_exit() { _exit(0); }
OPAQUE void leave_by_kill() { raise(SIGKILL); }
OPAQUE void leave_by_crash() { *static_cast<volatile int*>(nullptr) = 1; }
OPAQUE void stay() {}

// Control leaves between two calls of one block.
OPAQUE void interrupted(void (*leave)()) {
  work(nullptr);
  leave();
  reached();
}

OPAQUE void with_exceptions(void (*leave)()) {
  try {
    interrupted(leave);
  } catch (int) {
    recovered();
  }
}

OPAQUE void with_longjmp(void (*leave)()) {
  if (setjmp(recovery) == 0) {
    interrupted(leave);
  } else {
    recovered();
  }
}

static void in_threads(int waves, int width) {
  for (int wave = 0; wave < waves; ++wave) {
    pthread_t threads[8];
    for (int i = 0; i < width; ++i) pthread_create(&threads[i], nullptr, work, nullptr);
    work(nullptr);
    for (int i = 0; i < width; ++i) pthread_join(threads[i], nullptr);
  }
}

static void in_forks(int waves, int width) {
  for (int wave = 0; wave < waves; ++wave) {
    for (int i = 0; i < width; ++i) {
      if (fork() == 0) interrupted(leave_by_exit);
    }
    work(nullptr);
    while (wait(nullptr) > 0) continue;
  }
}

static void in_new_programs(char** argv, int count) {
  for (int i = 0; i < count; ++i) {
    if (vfork() != 0) continue;  // NOLINT(bugprone-unsafe-functions)
    work(nullptr);
    execl(argv[0], argv[0], "plain", argv[2], nullptr);
    _exit(1);
  }
  work(nullptr);
  while (wait(nullptr) > 0) continue;
}

int main(int, char** argv) {
  const auto is = [&](const char* manner) { return strcmp(argv[1], manner) == 0; };
  units = atol(argv[2]);
  if (is("plain")) interrupted(stay);
  if (is("threads")) in_threads(1, 4);
  if (is("short_threads")) in_threads(100, 3);
  if (is("fork")) in_forks(1, 3);
  if (is("short_processes")) in_forks(500, 4);
  if (is("vfork_exec")) in_new_programs(argv, 3);
  if (is("exit")) interrupted(leave_by_exit);
  if (is("kill")) interrupted(leave_by_kill);
  if (is("crash")) interrupted(leave_by_crash);
  for (int i = 0; i < 5; ++i) {
    if (is("exceptions")) with_exceptions(i < 3 ? leave_by_throw : stay);
    if (is("longjmp")) with_longjmp(i < 3 ? leave_by_longjmp : stay);
  }
  return 0;
}
