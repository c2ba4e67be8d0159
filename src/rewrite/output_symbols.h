#pragma once

#include <array>

#include "rewrite/output_elf.h"

namespace temper {

struct MovedFunction {
  struct Extent {
    u64 address;
    u64 size;
    u16 section;
  };

  FunctionId id;
  std::array<Extent, 2> fragments;
  bool address_changes;
  u32 direct_entry;  // the offset at which every call passes, and so where a breakpoint belongs
};

// Each function's symbols move to its copy. NAME.cold.0 is added for the cold fragment and NAME.original for
// the old code. A dynamic symbol moves only if the function's address changes.
void write_symbols(const Program& program, std::span<const MovedFunction> moved, OutputElf& output);

}  // namespace temper
