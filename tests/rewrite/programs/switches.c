#include "common.h"

// NOLINTBEGIN(bugprone-switch-missing-default-case)

// Cases that differ in their code, so that the compiler cannot turn the switch into a table of values.
#define COMMON_CASES     \
  case 0:                \
    x += note(1);        \
    break;               \
  case 1:                \
    x ^= note(x) >> 3;   \
    break;               \
  case 2:                \
    x -= note(3) * 5;    \
    break;               \
  case 3:                \
    x = note(x + 4) + 1; \
    break;               \
  case 4:                \
    x |= note(5) & 0xff; \
    break;               \
  case 5:                \
    x = x * 3 + note(6); \
    break;

OPAQUE unsigned long hot_bounded(int choice, unsigned long x) {
  switch (choice - 10) {
    COMMON_CASES
    case 7:
      note(7);  // falls through
    case 8:
      return note(8);
    default:
      x = ~x;
  }
  return x + 1;
}

OPAQUE unsigned long hot_table_shared_with_cold_part(unsigned choice, unsigned long x) {
  for (int turn = 0; turn < 3; ++turn) {
    switch (choice + turn) {
      COMMON_CASES
      case 6:
        x += note_rare(x);
        break;
      case 7:
        x -= note_rare(7) * note(x);
        break;
    }
  }
  return x;
}

OPAQUE unsigned long hot_unbounded(unsigned choice, unsigned long x) {
  switch (choice) {
    COMMON_CASES
    case 6:
      x += note(x) / 7;
      break;
    case 7:
      x = note(x) % 11;
      break;
    case 8:
      x -= note(x) / 13;
      break;
    default:
      __builtin_unreachable();
  }
  return x;
}

// Clang points the entries for the gaps at the end of the function.
OPAQUE unsigned long hot_entry_at_end(unsigned choice, unsigned long x) {
  switch (choice) {
    COMMON_CASES
    case 8:
      x += note(x) / 9;
      break;
    case 11:
      x -= note(x) / 5;
      break;
    default:
      __builtin_unreachable();
  }
  return x;
}

OPAQUE unsigned long hot_masked(unsigned char choice, unsigned long x) {
  switch (choice & 7) {
    COMMON_CASES
    case 6:
      x += note(x) / 3;
      break;
    case 7:
      x -= note(x) / 17;
      break;
  }
  return x;
}

// Both tables' addresses are loaded ahead of the loop.
OPAQUE unsigned long hot_nested_in_loop(const unsigned char* code, int size) {
  unsigned long x = 1;
  for (int i = 0; i + 1 < size; ++i) {
    switch (code[i]) {
      COMMON_CASES
      case 6:
        switch (code[i + 1]) { COMMON_CASES }
        break;
      case 7:
        i += 2;
        continue;
    }
    ++x;
  }
  return x;
}

// NOLINTEND(bugprone-switch-missing-default-case)

// A jump through a table that holds functions, not cases.
OPAQUE unsigned long hot_table_of_functions(unsigned choice, unsigned long x) {
  static unsigned long (*const functions[])(unsigned, unsigned long) = {hot_unbounded, hot_entry_at_end,
                                                                        hot_table_shared_with_cold_part};
  return choice < 3 ? functions[choice](choice, x) : 0;
}

int main(int argc, char** argv) {
  const int cold = takes_cold_paths(argc, argv);
  const unsigned choices = cold ? 12 : 3;
  unsigned char code[200];
  unsigned long x = 0;
  for (unsigned i = 0; i < sizeof code; ++i) {
    const unsigned choice = i % choices;
    code[i] = (i * i / 7) % choices;
    x = hot_bounded(choice + 10 - cold, x);
    x = hot_table_shared_with_cold_part(choice, x);
    x = hot_unbounded(choice % 9, x);
    x = hot_entry_at_end(choice < 6 ? choice : choice % 2 ? 8 : 11, x);
    x = hot_masked(choice + 64, x);
    x += hot_table_of_functions(cold ? choice : 0, x);
  }
  SHOW(x);
  SHOW(hot_nested_in_loop(code, sizeof code));
  SHOW(trace);
  return 0;
}
