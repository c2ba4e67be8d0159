#include <alloca.h>
#include <stdarg.h>

#include "common.h"

typedef long (*Function)(long);

OPAQUE long hot_twice(long x) { return note(x) + 2 * x; }
OPAQUE long hot_thrice(long x) { return note(x) + 3 * x; }
long alias_of_twice(long) __attribute__((alias("hot_twice")));

// Smaller than a jump, and at -Os with no padding after them.
OPAQUE void tiny_empty(void) { __asm__ volatile(""); }
OPAQUE long tiny_identity(long x) { return x; }
OPAQUE long tiny_zero(UNUSED long x) { return 0; }

static Function volatile in_data[] = {hot_twice, hot_thrice, tiny_identity, tiny_zero};
static const Function in_constants[] = {hot_twice, hot_thrice, tiny_identity, tiny_zero};

OPAQUE Function hot_address_in_code(int which) { return which ? hot_thrice : hot_twice; }
OPAQUE Function address_in_cold_code(int which) { return which ? hot_thrice : alias_of_twice; }
OPAQUE long hot_is_twice(Function function) { return function == hot_twice ? note(1) : note(2) + 1; }

OPAQUE long hot_odd(long n);
OPAQUE long hot_even(long n) { return n == 0 ? 1 : hot_odd(n - 1); }
OPAQUE long hot_odd(long n) { return n == 0 ? 0 : hot_even(n - 1); }
OPAQUE long hot_indirect_tail_call(int which, long x) { return in_constants[which](x + 1); }
OPAQUE long hot_conditional_tail_call(long x) { return x > 50 ? hot_twice(x) : x; }
OPAQUE int hot_tail_call_to_library(const char* text) { return puts(text); }
OPAQUE long hot_fibonacci(long n) { return n < 2 ? n : hot_fibonacci(n - 1) + hot_fibonacci(n - 2); }

OPAQUE double hot_variadic(int count, ...) {
  va_list values;
  va_start(values, count);
  double sum = 0;
  while (count-- > 0) sum += va_arg(values, double);
  va_end(values);
  return sum;
}

OPAQUE long hot_dynamic_stack(int size) {
  volatile char* bytes = alloca(size);
  for (int i = 0; i < size; ++i) bytes[i] = i;
  return note(bytes[size / 2]) + bytes[size - 1];
}

OPAQUE int hot_called_by_library(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }
OPAQUE __attribute__((constructor)) void hot_constructor(void) { puts("constructor"); }
OPAQUE __attribute__((destructor)) void hot_destructor(void) { SHOW(trace); }

OPAQUE __attribute__((noreturn)) void hot_never_returns(int status) {
  SHOW(status);
  exit(status);
}

// Nothing follows the last call: the next function begins there.
OPAQUE long hot_ends_in_call(long x) {
  if (x == 77) hot_never_returns(7);
  if (x < 1000) return note(x) + 1;
  hot_never_returns(0);
}

int main(int argc, char** argv) {
  const int cold = takes_cold_paths(argc, argv);
  for (int i = 0; i < (cold ? 100 : 40); ++i) {
    const int which = i % (cold ? 4 : 3);
    tiny_empty();
    note(in_data[which](i) + tiny_identity(i) + tiny_zero(i) + alias_of_twice(i));
    note(hot_indirect_tail_call(which, i));
    note(hot_conditional_tail_call(i));
    note(hot_is_twice(in_data[which]));
    note(hot_address_in_code(i % 2) == in_data[i % 2]);
    note(in_constants[which] == in_data[which]);
    note(hot_dynamic_stack(i + 1));
  }
  if (cold) SHOW(address_in_cold_code(0) == hot_address_in_code(0));
  if (cold) SHOW(address_in_cold_code(1) == in_data[1]);
  SHOW(hot_even(1001));
  SHOW(hot_fibonacci(15));
  SHOW(hot_variadic(3, 1.5, 2.5, 4.0));
  int values[] = {5, 3, 9, 1, 7};
  qsort(values, 5, sizeof values[0], hot_called_by_library);
  SHOW(values[0] * 10 + values[4]);
  hot_tail_call_to_library("tail");
  hot_ends_in_call(1);
  return hot_ends_in_call(cold ? 77 : 1000);
}
