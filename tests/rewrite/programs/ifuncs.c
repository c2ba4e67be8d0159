// Resolvers run while the program is being relocated: before its entry point, and in a static program before
// thread-local storage exists.
#include "common.h"

typedef long (*Function)(long);

static volatile int prefer_second = 1;

OPAQUE long first_choice(long x) { return note(x) + 1; }
OPAQUE long hot_second_choice(long x) { return note(x) + 2; }
OPAQUE long rarely_chosen(long x) { return note_rare(x) + 3; }

OPAQUE Function hot_resolver(void) { return prefer_second ? hot_second_choice : first_choice; }
OPAQUE Function hot_other_resolver(void) { return prefer_second ? rarely_chosen : first_choice; }

__attribute__((visibility("hidden"))) long chosen(long) __attribute__((ifunc("hot_resolver")));
long other(long) __attribute__((ifunc("hot_other_resolver")));

OPAQUE long hot_caller(long x) { return x > 10 ? other(x) : chosen(x) + 1; }

int main(int argc, char** argv) {
  const Function volatile pointer = chosen;
  for (long x = 0; x < (takes_cold_paths(argc, argv) ? 15 : 5); ++x) SHOW(hot_caller(x) + pointer(x));
  return 0;
}
