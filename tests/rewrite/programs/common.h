// Each program takes one argument. With "train" it keeps to some paths; with anything else it takes the rest
// too. Its functions' names tell the tests what to demand: hot_* must move, and fixed_* must stay in place.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif

// A function that is compiled as written: not inlined, cloned, merged or assumed pure.
#ifdef __clang__
#define OPAQUE C_LINKAGE __attribute__((noinline, used))
#else
#define OPAQUE C_LINKAGE __attribute__((noipa, used))
#endif

#define UNUSED __attribute__((unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

static inline int takes_cold_paths(int argc, char** argv) {
  return argc > 1 && strcmp(argv[1], "train") != 0;
}

static volatile unsigned long trace;

// NOLINTBEGIN(misc-definitions-in-headers): each program includes this once

// Folds a value into `trace`, which so records the path that the program took.
OPAQUE unsigned long note(unsigned long value) { return trace = trace * 31 + value; }

// Calling this makes GCC move the caller's block into a .cold part.
OPAQUE __attribute__((cold)) unsigned long note_rare(unsigned long value) {
  return trace = trace * 37 + value;
}

// NOLINTEND(misc-definitions-in-headers)
