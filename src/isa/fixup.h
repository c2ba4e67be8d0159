#pragma once

#include "base/bytes.h"

namespace temper {

// Something whose address is not known until the new code has been placed.
struct Target {
  enum class Kind : u8 {
    Label,     // in the same assembly
    Original,  // exactly this address of the input
    Code,      // where a direct transfer to this address of the input should go
    Pointer,   // what this address of the input has become as a value
    Counter,   // by its number within the function
    Runtime,   // a RuntimeRoutine
  };

  Kind kind;
  u64 value;

  static Target original(u64 address) { return {Kind::Original, address}; }
  static Target code(u64 address) { return {Kind::Code, address}; }
  static Target pointer(u64 address) { return {Kind::Pointer, address}; }

  bool operator==(const Target&) const = default;
};

enum class RuntimeRoutine : u8 { CheckThread, CountTarget, Start };

inline Target runtime(RuntimeRoutine routine) { return {Target::Kind::Runtime, static_cast<u64>(routine)}; }

enum class FixupKind : u8 {
  Absolute32,
  Absolute64,
  Relative8,
  Relative32,
  // Fields of an AArch64 instruction, with their number of bits.
  Branch14,
  Branch19,
  Branch26,
  Page21,
  PageOffset12,
  PageOffset9,  // in units of eight bytes
};

// The field at `offset` is to hold the target's address plus `addend`, less its own if it is relative.
struct Fixup {
  u32 offset;
  FixupKind kind;
  Target::Kind target_kind;
  u64 target_value;
  i64 addend;

  Fixup(u32 field_offset, FixupKind field_kind, Target target, i64 plus = 0)
      : offset(field_offset),
        kind(field_kind),
        target_kind(target.kind),
        target_value(target.value),
        addend(plus) {}

  Target target() const { return {target_kind, target_value}; }
};

// `bytes` will be loaded at `address`. Returns false, and changes nothing, if the value does not fit.
[[nodiscard]] bool apply_fixup(const Fixup& fixup, u8* bytes, u64 address, u64 target_address);

}  // namespace temper
