#pragma once

#include <absl/functional/function_ref.h>

#include <limits>
#include <vector>

#include "isa/assembler.h"
#include "isa/instruction.h"

namespace temper {

inline constexpr i64 distance_unknown = std::numeric_limits<i64>::max();

// Turns a load from a jump table into a load from a private table with the same shape.
struct TableRedirect {
  u64 original_table;
  Target private_table;
  Register into;    // no_register: where the load put it before
  Register anchor;  // if there is one, it is added to the entry
};

// Replaces a load from a jump table, and all that follows from it, with a look-up by the same index in a
// private table of 32-bit distances from `first_entry`.
struct TableLookup {
  Target first_entry;  // the one for index 0
  Register into;
  Register helper;  // destroyed; differs from the index and from `into`
};

// All that differs between instruction sets. `bytes` start at the instruction in question. A method with a
// body here is needed only where a convention, or a mark on an Instruction, asks for it.
class Isa {
 public:
  // Null if Temper does not know the ELF machine.
  static const Isa* for_machine(u16 machine);

  virtual ~Isa() = default;
  virtual const Conventions& conventions() const = 0;

  // Appends instructions until `bytes` end or cannot be decoded; returns how many bytes were decoded.
  virtual size_t decode(Bytes bytes, u64 address, std::vector<Instruction>& out) const = 0;
  virtual Operation operation(Bytes bytes, const Instruction& instruction) const = 0;
  virtual Condition condition(Bytes bytes, const Instruction& branch, bool inverted) const = 0;
  // Visits every address that the bytes might compute, wherever their instructions really start.
  virtual void guess_addresses(Bytes bytes, u64 address, absl::FunctionRef<void(u64)> visit) const = 0;
  // Whether `bytes`, at the jump's target, are one instruction that a linker took from there and a jump back.
  virtual bool is_erratum_veneer(Bytes /*bytes*/, const Instruction& /*jump*/) const { return false; }

  // `distance` is from the start of the branch.
  virtual u32 branch_size(Condition condition, i64 distance) const = 0;
  // The last fixup that this adds is the one for `target`.
  virtual void write_branch(Chunk& out, Condition condition, u32 size, Target target) const = 0;
  virtual void write_nops(ByteBuffer& out, u32 size) const = 0;
  virtual u8 trap_byte() const = 0;
  virtual void write_call_marker(ByteBuffer& /*out*/) const {}
  // A jump of any reach, for use where a function is entered.
  virtual void write_veneer(Chunk& /*out*/, Target /*target*/, bool /*may_need_marker*/) const {}
  // The most bytes that may have to be skipped so that `code` is not near the end of a 16-byte unit.
  virtual u32 erratum_padding(Bytes /*code*/) const { return 0; }

  // The fixup that points the instruction's target, or its constant, somewhere else. Its offset counts from
  // the start of the instruction.
  virtual Fixup retarget(const Instruction& instruction, Target target) const = 0;
  virtual Fixup replace_constant(const Instruction& instruction, Target target) const {
    return retarget(instruction, target);
  }
  virtual void write_moved(Assembler& /*code*/, Bytes /*bytes*/, const Instruction& /*instruction*/,
                           Target /*target*/) const {}

  // The first is for plain tables, and the second for compact ones.
  virtual void redirect_load(Assembler& /*code*/, Bytes /*bytes*/, const TableRedirect& /*redirect*/) const {}
  virtual void look_up(Assembler& /*code*/, Bytes /*bytes*/, const TableLookup& /*lookup*/) const {}
  // A jump like the indirect one in `bytes`, but through `reg`.
  virtual void jump_through(Assembler& code, Bytes bytes, Register reg) const = 0;

  // Probes. Each leaves all registers as they were, and all flags unless told that they are dead.
  virtual void increment(Assembler& code, Target counter, bool flags_are_live) const = 0;
  // Memory below the stack pointer is dead on entry to a function and after a call.
  virtual void check_thread(Assembler& code, bool below_stack_is_live) const = 0;
  // Counts where the indirect transfer is about to go, under the number `site`.
  virtual void count_target(Assembler& code, Bytes bytes, const Instruction& transfer, u32 site) const = 0;
  virtual void call(Assembler& code, Target target) const = 0;
};

}  // namespace temper
