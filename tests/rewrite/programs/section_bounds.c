// A function that tells its callers apart by the section in which they lie.
#include "common.h"

extern const char __start_trusted[], __stop_trusted[];

OPAQUE int hot_caller_is_trusted(void) {
  const char* caller = __builtin_return_address(0);
  return caller >= __start_trusted && caller < __stop_trusted;
}

OPAQUE __attribute__((section("trusted"))) int fixed_first(void) { return hot_caller_is_trusted() + 10; }
OPAQUE __attribute__((section("trusted"))) int fixed_second(void) { return hot_caller_is_trusted() + 20; }

int main(void) {
  SHOW(fixed_first());
  SHOW(fixed_second());
  SHOW(hot_caller_is_trusted());
  return 0;
}
