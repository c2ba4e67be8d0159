// Every TLS model, interposition, and function pointers that cross to a shared library.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

#include "common.h"

typedef long (*Function)(long);

long library_function(long);
Function library_view_of_exported(void);
Function library_view_of_own(void);

#define MODEL(name) __attribute__((tls_model(name)))
extern __thread long library_general MODEL("global-dynamic");
extern __thread long library_initial MODEL("initial-exec");
__thread long own_general MODEL("global-dynamic") = 1;
__thread long own_initial MODEL("initial-exec") = 2;
static __thread long own_local[2] MODEL("local-dynamic") = {3, 4};
static __thread long own_local_zero MODEL("local-dynamic");
static __thread long own_exec MODEL("local-exec") __attribute__((aligned(64))) = 5;

OPAQUE long hot_thread_locals(long x) {
  if (UNLIKELY(x > 10)) own_general += note_rare(library_general) % 7;
  library_general += x;
  library_initial += own_general++;
  own_initial += own_local[x % 2]++;
  own_local_zero += own_initial;
  return own_exec += library_general + library_initial + own_local_zero;
}

OPAQUE long hot_exported(long x) { return note(x) % 100; }
OPAQUE long hot_interposed(long x) { return note(x + 1) % 1000; }

OPAQUE void hot_compare_pointers(void) {
  SHOW(library_view_of_exported() == hot_exported);
  SHOW(library_view_of_own() == library_function);
  SHOW((Function)dlsym(RTLD_DEFAULT, "hot_exported") == hot_exported);
  SHOW((Function)dlsym(RTLD_DEFAULT, "hot_interposed") == hot_interposed);
}

OPAQUE void* hot_work(void* count) {
  for (long x = 0; x < (long)count; ++x) SHOW(hot_thread_locals(x) + library_function(x));
  return NULL;
}

int main(int argc, char** argv) {
  void* count = (void*)(takes_cold_paths(argc, argv) ? 14L : 4L);
  hot_work(count);
  pthread_t thread;
  pthread_create(&thread, NULL, hot_work, count);
  pthread_join(thread, NULL);
  hot_compare_pointers();
  return 0;
}
