// A program to tune. Its first argument chooses how it behaves.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// How many times the program has run before, by a tally in the current folder.
static long earlier_runs(void) {
  FILE* tally = fopen("tally", "a");
  const long runs = ftell(tally);
  fputc('.', tally);
  fclose(tally);
  return runs;
}

// Lets the program act as a faulty rewrite would.
static int is_rewritten(void) {
  struct stat self, original;
  return stat("/proc/self/exe", &self) == 0 && stat("pristine", &original) == 0 &&
         self.st_size != original.st_size;
}

static void log_line(const char* line) {
  FILE* log = fopen("log", "a");
  fprintf(log, "%s\n", line);
  fclose(log);
}

static void log_input(long limit) {
  long size = 0, sum = 0;
  for (int byte; size < limit && (byte = getchar()) != EOF; ++size) sum += byte;
  char line[64];
  snprintf(line, sizeof line, "%ld %ld", size, sum);
  log_line(line);
}

static void log_location(const char* name) {
  char path[4096] = "";
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0) abort();
  char line[8192];
  snprintf(line, sizeof line, "%s %s %d", name, path, (int)getuid());
  log_line(line);
}

// Leaves a child in the same process group and another in a new session.
static void leave_children(void) {
  for (int i = 0; i < 2; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      if (i == 1) setsid();
      sleep(600);
      _exit(0);
    }
    char line[32];
    snprintf(line, sizeof line, "%d", child);
    log_line(line);
  }
}

static volatile sig_atomic_t was_held_up;

static void on_continue(int signal) { was_held_up = signal == SIGCONT; }

// Stands for a coarse timer: the original always prints one figure and a rewrite another, unless held up.
static void print_coarse_time(void) {
  signal(SIGCONT, on_continue);
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 50;) continue;
  printf("took %d s\n", is_rewritten() ? 0 : 1 + was_held_up);
}

// An entry point for a build with no start-up code.
void exit_at_once(void) { _exit(0); }

int main(int argc, char** argv) {
  const char* mode = argv[1];
  const long run = earlier_runs();
  long sum = 0;
  for (long i = 0; i < 1000; ++i) sum += i % 3 ? i : -1;
  if (!strcmp(mode, "input")) log_input(argc > 2 ? atol(argv[2]) : 1L << 40);
  if (!strcmp(mode, "location")) log_location(argv[0]);
  if (!strcmp(mode, "arguments")) {
    for (int i = 2; i < argc; ++i) log_line(argv[i]);
  }
  if (!strcmp(mode, "order")) log_line(is_rewritten() ? "T" : "O");
  if (!strcmp(mode, "varies")) printf("process %d: ", getpid());
  if (!strcmp(mode, "varies_late")) printf("era %d: ", run >= 2);
  if (!strcmp(mode, "coarse_time")) print_coarse_time();
  if (!strcmp(mode, "wrong")) printf("process %d gets %d: ", getpid(), is_rewritten());
  if (!strcmp(mode, "wrong_once")) printf("gets %d: ", is_rewritten() && run == 4);
  if (!strcmp(mode, "crashes_tuned") && is_rewritten() && run > 0) abort();
  if (!strcmp(mode, "fails_instrumented") && is_rewritten()) return 4;
  if (!strcmp(mode, "fails_again") && run > 0) return 5;
  if (!strcmp(mode, "slow_original") && !is_rewritten()) usleep(100000);
  if (!strcmp(mode, "slow_tuned") && is_rewritten()) usleep(100000);
  if (!strcmp(mode, "leaves_children") || !strcmp(mode, "hangs")) leave_children();
  if (!strcmp(mode, "hangs") && run > 0) sleep(600);
  if (!strcmp(mode, "large")) {
    static char block[1 << 20];
    for (int i = 0; i < 40; ++i) fwrite(block, sizeof block, 1, i % 2 ? stderr : stdout);
  }
  if (!strcmp(mode, "fails")) {
    for (int i = 1; i <= 100; ++i) fprintf(stderr, "complaint %d\n", i);
    return 3;
  }
  printf("%ld\n", sum);
  return 0;
}
