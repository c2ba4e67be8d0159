#pragma once

#include "program/program.h"

namespace temper {

// The program header table has to stay at the start of the file, or GNU strip breaks it. This is how it gets
// room to grow there: either by moving away what follows it, or by starting the first segment lower.
struct HeaderRoom {
  // The addresses of sections that only the headers and .dynamic refer to, and that move as one block.
  u64 moved_start = 0;
  u64 moved_end = 0;
  // How much lower the first segment starts; everything in the file is that much later.
  u64 lowered_by = 0;

  bool moves(u64 address) const { return address >= moved_start && address < moved_end; }
};

// Throws Error if neither way is open.
HeaderRoom make_header_room(const Program& program, size_t added_headers);

}  // namespace temper
