#pragma once

#include <sys/syscall.h>

namespace temper {

inline constexpr bool threads_inherit_counter_base = false;

// Returns a negated errno on failure.
inline long system_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

// The ABI reserves the second word of the thread control block, and neither glibc nor musl uses it.
inline bool set_counter_base(long distance) {
  static_cast<volatile long*>(__builtin_thread_pointer())[1] = distance;
  return true;
}

}  // namespace temper
