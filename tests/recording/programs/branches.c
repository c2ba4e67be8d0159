// Few enough instructions to trace one by one, with loops, runs of branches that are seldom taken, a switch,
// and direct and indirect calls. An argument multiplies the work.
#include <stdio.h>
#include <stdlib.h>

enum { Count = 120 };
static unsigned state = 1;
static volatile unsigned tallies[8];

__attribute__((noinline)) static unsigned next_random(void) {
  state = state * 1103515245 + 12345;
  return state >> 16;
}

__attribute__((noinline)) void sort(unsigned* values) {
  for (int end = Count - 1; end > 0; --end) {
    for (int i = 0; i < end; ++i) {
      if (values[i] <= values[i + 1]) continue;
      const unsigned larger = values[i];
      values[i] = values[i + 1];
      values[i + 1] = larger;
    }
  }
}

__attribute__((noinline)) void sift(unsigned value) {
  if (value % 7 != 0) tallies[0] += 1;
  if (value % 11 != 0) tallies[1] += 2;
  if (value % 3 == 0) tallies[2] += next_random();
  if (value % 13 != 0) tallies[3] += 3;
  if (value % 5 != 0) tallies[4] += 4;
}

__attribute__((noinline)) void choose(unsigned value) {
  switch (value % 8) {
    case 0:
      tallies[5] += 1;
      break;
    case 1:
      tallies[6] ^= value;
      break;
    case 2:
      tallies[7] -= 3;
      break;
    case 3:
      sift(value / 8);
      break;
    case 4:
      tallies[5] *= 3;
      break;
    case 5:
      tallies[6] |= next_random();
      break;
    default:
      break;
  }
}

int main(int argc, char** argv) {
  static void (*volatile const steps[])(unsigned) = {sift, choose};
  unsigned values[Count];
  for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; --rounds) {
    for (int i = 0; i < Count; ++i) values[i] = next_random();
    sort(values);
    for (int i = 0; i < 3000; ++i) steps[next_random() % 2](next_random());
    tallies[0] += values[Count / 2];
  }
  printf("%u %u %u\n", tallies[0], tallies[2], tallies[6]);
  return 0;
}
