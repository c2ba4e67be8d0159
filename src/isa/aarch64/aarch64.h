#pragma once

#include "isa/isa.h"

namespace temper {

class AArch64Isa final : public Isa {
 public:
  const Conventions& conventions() const override;

  size_t decode(Bytes bytes, u64 address, std::vector<Instruction>& out) const override;
  Operation operation(Bytes bytes, const Instruction& instruction) const override;
  Condition condition(Bytes bytes, const Instruction& branch, bool inverted) const override;
  void guess_addresses(Bytes bytes, u64 address, absl::FunctionRef<void(u64)> visit) const override;
  bool is_erratum_veneer(Bytes bytes, const Instruction& jump) const override;

  u32 branch_size(Condition condition, i64 distance) const override;
  void write_branch(Chunk& out, Condition condition, u32 size, Target target) const override;
  void write_nops(ByteBuffer& out, u32 size) const override;
  u8 trap_byte() const override { return 0; }
  void write_call_marker(ByteBuffer& out) const override;
  void write_veneer(Chunk& out, Target target, bool may_need_marker) const override;
  u32 erratum_padding(Bytes code) const override;

  Fixup retarget(const Instruction& instruction, Target target) const override;
  void write_moved(Assembler& code, Bytes bytes, const Instruction& instruction,
                   Target target) const override;

  void look_up(Assembler& code, Bytes bytes, const TableLookup& lookup) const override;
  void jump_through(Assembler& code, Bytes bytes, Register reg) const override;

  void increment(Assembler& code, Target counter, bool flags_are_live) const override;
  void check_thread(Assembler& code, bool below_stack_is_live) const override;
  void count_target(Assembler& code, Bytes bytes, const Instruction& transfer, u32 site) const override;
  void call(Assembler& code, Target target) const override;
};

}  // namespace temper
