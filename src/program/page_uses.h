#pragma once

#include <absl/container/inlined_vector.h>

#include "isa/isa.h"

// AArch64 forms an address in two steps: one instruction gives the page, and later ones add the rest.
namespace temper {

inline constexpr u64 address_page_size = 0x1000;

struct PageUse {
  u32 instruction;  // its position in the code that was searched
  u64 address;
  bool is_access;  // otherwise the address is left in a register
};

struct PageUses {
  absl::InlinedVector<PageUse, 2> found;
  // Whether the page can be used for nothing else.
  bool are_all = true;
};

enum class PageSearch : u8 { FirstUse, EveryUse };

// Follows the page that `code[origin]` computes through the code's own branches. `code` is decoded from
// `bytes`, and its instructions are all of one size.
PageUses find_page_uses(const Isa& isa, Bytes bytes, std::span<const Instruction> code, u32 origin,
                        PageSearch search);

}  // namespace temper
