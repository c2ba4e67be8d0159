#pragma once

#include "isa/instruction.h"

namespace temper::aarch64 {

inline constexpr u32 word_size = 4;
inline constexpr u64 page_mask = 0xfff;

inline constexpr Register ip0 = 16;
inline constexpr Register ip1 = 17;
inline constexpr Register link_register = 30;
// The stack pointer or zero, depending on the field.
inline constexpr Register register_31 = 31;

// The bits of one instruction.
struct Word {
  u32 value;

  static Word at(Bytes bytes) { return {load<u32>(bytes.data())}; }

  constexpr bool is(u32 mask, u32 pattern) const { return (value & mask) == pattern; }
  constexpr u32 bits(unsigned lowest, unsigned count) const {
    return (value >> lowest) & ((1U << count) - 1);
  }
  constexpr bool bit(unsigned position) const { return bits(position, 1) != 0; }
  constexpr i64 signed_bits(unsigned lowest, unsigned count) const {
    return static_cast<i32>(value << (32 - lowest - count)) >> (32 - count);
  }

  constexpr Register rd() const { return bits(0, 5); }
  constexpr Register rn() const { return bits(5, 5); }
  constexpr Register ra() const { return bits(10, 5); }
  constexpr Register rm() const { return bits(16, 5); }

  constexpr bool is_adr() const { return is(0x9f000000, 0x10000000); }
  constexpr bool is_adrp() const { return is(0x9f000000, 0x90000000); }
  constexpr bool is_memory_access() const { return is(0x0a000000, 0x08000000); }
  constexpr bool is_literal_load() const { return is(0x3b000000, 0x18000000); }
  constexpr bool has_unsigned_offset() const { return is(0x3b000000, 0x39000000); }
  constexpr bool is_test_branch() const { return is(0x7e000000, 0x36000000); }
  constexpr bool is_compare_branch() const { return is(0x7e000000, 0x34000000); }
  constexpr bool is_flag_branch() const { return is(0xff000000, 0x54000000); }
  constexpr bool is_register_branch() const { return is(0xfe000000, 0xd6000000); }
  // madd, msub and their long forms, with a 64-bit result and something to accumulate.
  constexpr bool is_multiply_accumulate() const {
    return is(0xff000000, 0x9b000000) && !bit(22) && ra() != register_31;
  }

  constexpr u32 opposite_branch() const { return value ^ (is_flag_branch() ? 1 : 1U << 24); }

  // What an adr or adrp at `address` computes.
  constexpr u64 computed_address(u64 address) const {
    const i64 distance = signed_bits(5, 19) * 4 + bits(29, 2);
    return is_adrp() ? (address & ~page_mask) + distance * (page_mask + 1) : address + distance;
  }
};

// The registers that the instruction reads and writes. One that it may or may not write is in both.
Operation describe(Word word, u64 address);

}  // namespace temper::aarch64
