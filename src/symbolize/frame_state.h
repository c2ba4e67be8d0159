#pragma once

#include <array>
#include <optional>

#include "base/bytes.h"

namespace temper::symbolize {

// The general registers of x86-64 (0 to 16) and AArch64 (0 to 32), by their DWARF numbers.
inline constexpr unsigned register_count = 33;

// The registers of one frame, as far as they are known.
struct FrameRegisters {
  std::array<u64, register_count> values;
  u64 known = 0;

  std::optional<u64> get(u64 number) const {
    if (number >= register_count || (known >> number & 1) == 0) return std::nullopt;
    return values[number];
  }

  void set(unsigned number, std::optional<u64> value) {
    values[number] = value.value_or(0);
    known = (known & ~(u64{1} << number)) | u64{value.has_value()} << number;
  }
};

// The part of a thread's stack that was copied into a sample.
struct StackCopy {
  u64 start = 0;
  Bytes bytes;

  std::optional<u64> word_at(u64 address) const {
    const u64 offset = address - start;
    if (bytes.size() < sizeof(u64) || offset > bytes.size() - sizeof(u64)) return std::nullopt;
    return load<u64>(&bytes[offset]);
  }
};

}  // namespace temper::symbolize
