#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "symbolize/elf_image.h"

namespace temper::symbolize {

struct SourceFrame {
  const std::string* inlined_function = nullptr;  // mangled if it can be; null in an address's last frame
  const std::string* file = nullptr;              // null if not known
  u32 line = 0;                                   // 0 if not known
};

// What DWARF says about some addresses.
struct SourceFrames {
  // For each address, innermost first: the line of the instruction, then each line that the one before was
  // inlined at. Empty if no compilation unit has the address.
  std::vector<std::vector<SourceFrame>> by_address;
  std::vector<std::deque<std::string>> texts;  // what the frames point to
};

// `addresses` are link-time addresses in rising order. `shared` is the file that dwz made for `debug`, or
// null. Each compilation unit that holds any of them is read once, in parallel with the others.
SourceFrames look_up_source(ElfImage& debug, ElfImage* shared, std::span<const u64> addresses,
                            bool inline_frames);

}  // namespace temper::symbolize
