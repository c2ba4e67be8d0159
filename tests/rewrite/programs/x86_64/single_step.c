// Unwinds from every instruction, as a profiler or an asynchronous cancellation may.
#include <signal.h>
#include <unwind.h>
#include <x86intrin.h>

#include "../common.h"

#define TRAP_FLAG 0x100

static void* expected_return;
static volatile long watching, steps, lost;

static _Unwind_Reason_Code look_for_main(struct _Unwind_Context* context, void* found) {
  *(int*)found |= (void*)_Unwind_GetIP(context) == expected_return;
  return _URC_NO_REASON;
}

static void on_step(UNUSED int signal) {
  if (!watching) return;
  int found = 0;
  _Unwind_Backtrace(look_for_main, &found);
  ++steps;
  lost += !found;
}

OPAQUE long hot_several_exits(long x, long y) {
  if (x == 0) return y;
  const long first = note(x);
  if (UNLIKELY(x > 4)) return note_rare(first) + note(y) + first;
  if (x % 2) return note(first + y);
  volatile long spilled[40] = {first};
  return note(spilled[x]) + first * y;
}

OPAQUE long hot_pushes(long a, long b, long c, long d, long e, long f, long g, long h) {
  return a > 2 ? hot_pushes(a - 2, h, b, c, d, e, f, g) + a : hot_several_exits(a, h);
}

OPAQUE long hot_stepped(long count) {
  long sum = 0;
  for (long x = 0; x < count; ++x) sum += hot_several_exits(x, sum) + hot_pushes(x, 1, 2, 3, 4, 5, 6, sum);
  return sum;
}

OPAQUE long step_through(long count) {
  expected_return = __builtin_return_address(0);
  __writeeflags(__readeflags() | TRAP_FLAG);
  watching = 1;  // the compiler leaves its own pushf and popf out of the unwind table
  const long sum = hot_stepped(count);
  watching = 0;
  __writeeflags(__readeflags() & ~TRAP_FLAG);
  return sum;
}

int main(int argc, char** argv) {
  signal(SIGTRAP, on_step);
  SHOW(step_through(takes_cold_paths(argc, argv) ? 7 : 4));
  SHOW(steps > 100);
  SHOW(lost);
  return 0;
}
