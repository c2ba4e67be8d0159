#include <pthread.h>
#include <unistd.h>

#include "common.h"

struct Guard {
  const char* name;
  ~Guard() { puts(name); }
};

enum Fate : long { Cancelled, Exits, Returns };

OPAQUE void hot_meet_fate(long fate) {
  Guard guard{"inner"};
  if (fate == Exits) pthread_exit(nullptr);
  if (fate == Returns) return;
  for (;;) pause();
}

OPAQUE void* hot_thread(void* fate) {
  Guard guard{"outer"};
  try {
    hot_meet_fate(reinterpret_cast<long>(fate));
  } catch (...) {
    puts("unwinding");
    throw;
  }
  return fate;
}

int main(int argc, char** argv) {
  for (long fate = Cancelled; fate <= (takes_cold_paths(argc, argv) ? Returns : Cancelled); ++fate) {
    pthread_t thread;
    pthread_create(&thread, nullptr, hot_thread, reinterpret_cast<void*>(fate));
    if (fate == Cancelled) pthread_cancel(thread);
    void* result;
    pthread_join(thread, &result);
    SHOW(result);
  }
  return 0;
}
