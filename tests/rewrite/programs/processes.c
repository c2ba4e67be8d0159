// What a program can see of its process must not change: descriptors, errno, children and signals.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

OPAQUE long hot_sum(long count) {
  volatile long sum = 0;
  for (long i = 0; i < count; ++i) sum += i % 3 ? i : -1;
  return sum;
}

OPAQUE void* hot_thread(void* count) { return (void*)(errno + hot_sum((long)count)); }

OPAQUE int hot_wait(void) {
  int status = -1;
  wait(&status);
  return status;
}

// The read ends only when every holder of the writing end has gone.
OPAQUE void hot_read_child_to_the_end(const char* self) {
  int ends[2];
  if (pipe(ends) != 0) abort();
  SHOW(ends[0]);
  if (vfork() == 0) {  // NOLINT(bugprone-unsafe-functions)
    dup2(ends[1], STDOUT_FILENO);
    execl(self, self, "child", "of vfork", NULL);
    _exit(99);
  }
  close(ends[1]);
  for (char byte; read(ends[0], &byte, 1) == 1;) putchar(byte);
  SHOW(hot_wait());
}

OPAQUE void hot_fork(int killed) {
  errno = 0;
  if (fork() == 0) {
    if (killed) raise(SIGKILL);
    _exit(errno + hot_sum(10));
  }
  SHOW(hot_wait());
}

int main(int argc, char** argv) {
  if (argc > 2) return printf("child %ld\n", hot_sum(20)) < 0;
  hot_read_child_to_the_end(argv[0]);
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  hot_fork(0);
  if (takes_cold_paths(argc, argv)) hot_fork(1);
  pthread_t threads[4];
  for (long i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, hot_thread, (void*)(1000 * i));
  for (long i = 0; i < 4; ++i) {
    void* result;
    pthread_join(threads[i], &result);
    SHOW(result);
  }
  SHOW(open("/dev/null", O_RDONLY));
  SHOW(wait(NULL));
  fflush(stdout);
  _exit(3);
}
