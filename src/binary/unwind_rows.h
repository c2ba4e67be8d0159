#pragma once

#include <absl/container/inlined_vector.h>

#include <string_view>
#include <vector>

#include "binary/eh_frame.h"

// An unwind entry's instructions describe a table with one row for each range of addresses. A row says how
// to find the canonical frame address (CFA), and where the caller's registers are.
namespace temper {

// DWARF's name for this opcode differs by architecture; only AArch64 uses it in a file that Temper reads.
inline constexpr u8 cfa_negate_return_address_signing = 0x2d;

struct RegisterRule {
  enum class Kind : u8 { Undefined, SameValue, AtOffset, IsOffset, InRegister, AtExpression, IsExpression };

  u16 number;
  Kind kind;
  i64 value = 0;  // bytes from the CFA, or a register's number
  std::string_view expression;

  bool operator==(const RegisterRule&) const = default;
};

struct FrameAddress {
  u16 base_register = 0;
  i64 offset = 0;
  std::string_view expression;  // replaces the register and offset unless empty

  bool operator==(const FrameAddress&) const = default;
};

struct UnwindState {
  FrameAddress cfa;
  u64 argument_size = 0;
  bool return_address_is_signed = false;
  absl::InlinedVector<RegisterRule, 7> registers;  // by number
};

struct UnwindRow {
  u64 address;
  UnwindState state;
};

UnwindState initial_unwind_state(const Cie& cie);

// Appends the rows of `fde`, the first of which is at its start.
void append_unwind_rows(const Cie& cie, const Fde& fde, std::vector<UnwindRow>& rows);

// The last row at or before `address`, which must not be below the first row's.
const UnwindRow& unwind_row_at(std::span<const UnwindRow> rows, u64 address);

}  // namespace temper
