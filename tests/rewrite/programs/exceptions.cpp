#include <exception>

#include "common.h"

struct Failure {
  long code;
};
struct Worse : Failure {
  explicit Worse(long cause) : Failure{cause} {}
};

struct Guard {
  long id;
  ~Guard() { note(id); }
};

OPAQUE long hot_thrower(long x) {
  if (x % 7 == 3) throw Failure{x};
  if (UNLIKELY(x % 11 == 10 && x > 50)) throw Worse(x);
  if (UNLIKELY(x == 64)) throw 64;
  return note(x);
}

OPAQUE long hot_cleanups(long x) {
  Guard outer{1};
  const long first = hot_thrower(x);
  Guard inner{first & 0xff};
  return hot_thrower(x + 1) + first;
}

// GCC gives the .cold part an exception table of its own.
OPAQUE long hot_catch_in_cold_part(long x) {
  Guard guard{2};
  if (UNLIKELY(x > 60)) {
    note_rare(x);
    try {
      return hot_thrower(x + 2);
    } catch (const Worse&) {
      return -1;
    }
  }
  return hot_cleanups(x);
}

OPAQUE long hot_rethrow(long x) {
  try {
    return hot_catch_in_cold_part(x);
  } catch (const Worse& worse) {
    throw Failure{-worse.code};
  } catch (...) {
    note(3);
    throw;
  }
}

OPAQUE long hot_many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                               long j) {
  return hot_thrower(a) + b + c + d + e + f + g + h + i + j;
}

// The unwinder must pop the pushed arguments before it enters the handler.
OPAQUE long hot_pushed_arguments(long count) {
  long sum = 0;
  for (long x = 0; x < count; ++x) {
    try {
      sum += hot_many_arguments(x, sum, 2, 3, 4, 5, 6, x, 8, sum);
    } catch (...) {
      ++sum;
    }
  }
  return sum;
}

// A realigned frame of variable size, which GCC describes with CFI expressions.
OPAQUE long hot_realigned(long x) {
  alignas(128) volatile long aligned[4] = {x};
  volatile char* bytes = static_cast<char*>(__builtin_alloca(x + 1));
  bytes[x] = 1;
  Guard guard{4};
  return hot_rethrow(aligned[0]) + bytes[x];
}

#if __cplusplus < 201703L
#define MAY_THROW(...) throw(__VA_ARGS__)
#else
#define MAY_THROW(...)
#endif

OPAQUE long hot_specification(long x) MAY_THROW(Failure, int) { return hot_realigned(x) + 1; }

// Handlers lead back into the loop, with values live in callee-saved registers.
OPAQUE long hot_catching_loop(long count) {
  long sum = 0, failures = 0, others = 0;
  for (long x = 0; x < count; ++x) {
    try {
      sum += hot_specification(x);
    } catch (const Failure& failure) {
      failures += failure.code;
    } catch (int code) {
      others += code;
    }
  }
  SHOW(failures);
  SHOW(others);
  return sum;
}

// No call site covers this throw, so it must end the program rather than reach main's handler.
OPAQUE long hot_must_not_throw(long x) noexcept { return hot_thrower(x) + 1; }

int main(int argc, char** argv) {
  const bool cold = takes_cold_paths(argc, argv);
  SHOW(hot_catching_loop(cold ? 100 : 40));
  SHOW(hot_pushed_arguments(cold ? 100 : 40));
  SHOW(trace);
  std::set_terminate([] { exit(9); });
  try {
    hot_must_not_throw(cold ? 3 : 1);
  } catch (...) {
    puts("caught what should have ended the program");
  }
  return 0;
}
