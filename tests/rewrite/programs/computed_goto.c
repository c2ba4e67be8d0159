#include "common.h"

enum { Add, Mix, Loop, Rare, Skip, Stop };

#define INTERPRETER(NOTE_RARE, NEXT) \
  unsigned long x = 1;               \
  int pc = 0;                        \
  NEXT;                              \
  add:                               \
  x += note(pc);                     \
  NEXT;                              \
  mix:                               \
  x ^= x << 7;                       \
  NEXT;                              \
  loop:                              \
  if (--turns > 0) pc = 0;           \
  NEXT;                              \
  rare:                              \
  x += NOTE_RARE(x);                 \
  NEXT;                              \
  skip:                              \
  ++pc;                              \
  NEXT;                              \
  stop:                              \
  return x

#define LABELS \
  { &&add, &&mix, &&loop, &&rare, &&skip, &&stop }

OPAQUE unsigned long hot_constant_table(const unsigned char* code, int turns) {
  static const void* const labels[] = LABELS;
  INTERPRETER(note_rare, goto * labels[code[pc++]]);
}

// The table changes as the program runs, so a private copy of it would go stale.
OPAQUE unsigned long hot_writable_table(const unsigned char* code, int turns) {
  static const void* labels[] = LABELS;
  labels[Mix] = turns % 2 ? &&add : &&mix;
  INTERPRETER(note_rare, goto * labels[code[pc++]]);
}

// Labels can be subtracted only within one section, so this has no cold part.
OPAQUE unsigned long hot_label_differences(const unsigned char* code, int turns) {
  static const int offsets[] = {&&add - &&add,  &&mix - &&add,  &&loop - &&add,
                                &&rare - &&add, &&skip - &&add, &&stop - &&add};
  INTERPRETER(note, goto * (&&add + offsets[code[pc++]]));
}

// Labels leave the function as values, come back as threaded code, and are compared with labels taken in
// code.
OPAQUE unsigned long hot_threaded(const void** threaded, const void* const** exported, int turns) {
  static const void* const labels[] = LABELS;
  if (exported != NULL) {
    *exported = labels;
    return 0;
  }
  note(threaded[0] == &&add);
  note(threaded[1] == &&mix);
  INTERPRETER(note_rare, goto * threaded[pc++]);
}

int main(int argc, char** argv) {
  static const unsigned char plain[8] = {Add, Mix, Add, Loop, Stop};
  static const unsigned char full[8] = {Add, Mix, Rare, Skip, Stop, Add, Loop, Stop};
  const unsigned char* code = takes_cold_paths(argc, argv) ? full : plain;
  SHOW(hot_constant_table(code, 100));
  SHOW(hot_writable_table(code, 100));
  SHOW(hot_writable_table(code, 101));
  SHOW(hot_label_differences(code, 100));

  const void* const* labels;
  const void* threaded[8];
  hot_threaded(NULL, &labels, 0);
  for (int i = 0; i < 8; ++i) threaded[i] = labels[code[i]];
  SHOW(hot_threaded(threaded, NULL, 100));
  SHOW(trace);
  return 0;
}
