#pragma once

#include <vector>

#include "binary/eh_frame.h"

// A function's language-specific data area, in the layout that GCC, Clang and rustc share. A throw from
// an address in no call site ends the program.
namespace temper {

struct CallSite {
  u64 start;
  u64 end;
  u64 landing_pad;  // 0: keep unwinding
  // Tried in order: n > 0 catches types[n - 1], 0 is a cleanup, n < 0 is specifications[-n - 1]. The landing
  // pad's code compares against these numbers, so they cannot change.
  std::vector<i64> filters;
};

struct ExceptionTable {
  std::vector<CallSite> call_sites;  // by address
  std::vector<u64> types;            // 0 catches everything
  bool types_are_indirect = false;
  Bytes specifications;
};

// An entry without a table gives one call site that lets every exception through.
ExceptionTable read_exception_table(const ElfFile& elf, const Fde& fde);

// Adds the table of a later part of the same function. Throws Malformed if they number types differently.
void merge_exception_table(ExceptionTable& into, ExceptionTable part);

}  // namespace temper
