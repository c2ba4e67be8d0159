#pragma once

#include <absl/container/inlined_vector.h>
#include <elfutils/libdw.h>

#include <memory>
#include <vector>

#include "symbolize/frame_state.h"

namespace temper::symbolize {

// What unwinding needs to know about an instruction set. Registers go by their DWARF numbers.
struct UnwindAbi {
  u8 stack_pointer;
  u8 frame_pointer;
  u8 return_address;   // the column that unwind tables use for it
  u8 program_counter;  // on x86-64, the same
  u64 callee_saved;    // a mask, which includes the return address
  u64 address_mask;    // takes the signature off a return address
  std::span<const u8> perf_numbers;

  bool has_link_register() const { return return_address != program_counter; }
};

// Null for an architecture, as uname spells it, that is neither x86-64 nor AArch64.
const UnwindAbi* unwind_abi(std::string_view architecture);

// How to get from a frame at one address to its caller's: one row of an unwind table, in a form that takes a
// few loads to apply.
class UnwindRule {
 public:
  // For code that has no table: assumes that it keeps a frame pointer.
  static UnwindRule by_frame_pointer(const UnwindAbi& abi);
  // Nothing if `table` does not cover the link-time address.
  static std::optional<UnwindRule> read(Dwarf_CFI* table, u64 address, const UnwindAbi& abi);

  // Whether the table says that there is no caller.
  bool is_outermost() const { return is_outermost_; }
  // Whether the caller was interrupted, so that its address is not a return address.
  bool is_signal_frame() const { return is_signal_frame_; }
  // Whether the return address is still in the link register.
  bool is_leaf() const { return is_leaf_; }

  // Turns `registers` into the caller's. False if the sample holds too little for that.
  bool apply(FrameRegisters& registers, const StackCopy& stack, const UnwindAbi& abi) const;

 private:
  struct Saved {
    i16 offset;  // from the frame address
    u8 number;
  };

  struct Computed {
    u8 number;
    std::vector<Dwarf_Op> expression;
  };

  // What few rows need.
  struct Expressions {
    std::vector<Dwarf_Op> frame_address;
    std::vector<Computed> registers;
  };

  void add_register(u8 number, std::span<const Dwarf_Op> expression);
  Expressions& expressions();
  std::optional<u64> apply_expressions(FrameRegisters& registers, const StackCopy& stack) const;
  std::optional<u64> plain_frame_address(const FrameRegisters& registers) const;

  i32 frame_offset_ = 0;
  u8 frame_register_ = 0;
  bool is_outermost_ = false;
  bool is_signal_frame_ = false;
  bool is_leaf_ = false;
  absl::InlinedVector<Saved, 8> saved_;
  std::unique_ptr<Expressions> expressions_;
};

}  // namespace temper::symbolize
