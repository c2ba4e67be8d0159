// Calls a function that has no landing marker, which is fatal where BTI is enforced.
#include "../common.h"

OPAQUE __attribute__((target("branch-protection=none"))) long hot_unmarked(long x) { return x + 1; }

static long (*volatile pointer)(long) = hot_unmarked;

int main(void) { return pointer(-1); }
