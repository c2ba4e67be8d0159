#include <algorithm>

#include "base/error.h"
#include "isa/x86_64/x86_64.h"
#include "isa/x86_64/zydis.h"

namespace temper {
namespace {

constexpr u32 short_branch_size = 2;
constexpr i16 red_zone = 128;

ZydisRegister zydis_register(Register reg) { return static_cast<ZydisRegister>(ZYDIS_REGISTER_RAX + reg); }

ZydisEncoderOperand register_operand(Register reg) {
  return {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg = {.value = zydis_register(reg)}};
}

ZydisEncoderRequest request_for(ZydisMnemonic mnemonic, std::initializer_list<ZydisEncoderOperand> operands) {
  ZydisEncoderRequest request{};
  request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
  request.mnemonic = mnemonic;
  request.operand_count = operands.size();
  std::ranges::copy(operands, request.operands);
  return request;
}

ZydisEncoderRequest request_like(Bytes bytes) {
  const FullInstruction full(bytes);
  ZydisEncoderRequest request;
  ZydisEncoderDecodedInstructionToEncoderRequest(&full.decoded, full.operands.data(),
                                                 full.decoded.operand_count_visible, &request);
  return request;
}

void encode(Chunk& out, const ZydisEncoderRequest& request) {
  std::array<u8, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
  ZyanUSize size = bytes.size();
  if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes.data(), &size))) {
    throw Malformed("an instruction cannot be encoded again");
  }
  out.bytes.append(Bytes(bytes.data(), size));
}

// `opcode` is followed by a 32-bit distance that ends the instruction.
void write_relative(Chunk& out, std::initializer_list<u8> opcode, Target target) {
  out.bytes.append(opcode);
  out.write_field<i32>(FixupKind::Relative32, target, -4);
}

void enter_below_red_zone(Assembler& code) {
  code.out().bytes.append({0x48, 0x8d, 0x64, 0x24, 0x80});  // lea -128(%rsp), %rsp
  code.set_stack_growth(red_zone);
}

void leave_below_red_zone(Assembler& code) {
  code.out().bytes.append({0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // lea 128(%rsp), %rsp
  code.set_stack_growth(0);
}

}  // namespace

u32 X86Isa::branch_size(Condition condition, i64 distance) const {
  if (fits_signed(distance - short_branch_size, 8)) return short_branch_size;
  return condition == always ? 5 : 6;
}

void X86Isa::write_branch(Chunk& out, Condition condition, u32 size, Target target) const {
  if (size == short_branch_size) {
    out.bytes.byte(condition == always ? 0xeb : 0x70 | condition);
    out.write_field<i8>(FixupKind::Relative8, target, -1);
  } else if (condition == always) {
    write_relative(out, {0xe9}, target);
  } else {
    write_relative(out, {0x0f, static_cast<u8>(0x80 | condition)}, target);
  }
}

void X86Isa::write_nops(ByteBuffer& out, u32 size) const {
  const size_t start = out.size();
  for (u32 i = 0; i < size; ++i) out.byte(0);
  ZydisEncoderNopFill(out.data() + start, size);
}

Fixup X86Isa::retarget(const Instruction& instruction, Target target) const {
  const int to_end = instruction.size - instruction.target_field;
  return {instruction.target_field, to_end == 1 ? FixupKind::Relative8 : FixupKind::Relative32, target,
          -to_end};
}

Fixup X86Isa::replace_constant(const Instruction& instruction, Target target) const {
  const bool is_wide = instruction.size - instruction.constant_field == 8;
  return {instruction.constant_field, is_wide ? FixupKind::Absolute64 : FixupKind::Absolute32, target};
}

// Only the displacement changes, so the registers that hold the old table's address stay as they are.
void X86Isa::redirect_load(Assembler& code, Bytes bytes, const TableRedirect& redirect) const {
  ZydisEncoderRequest request = request_like(bytes);
  if (redirect.into != no_register) {
    request = request_for(ZYDIS_MNEMONIC_MOV,
                          {register_operand(redirect.into), request.operands[request.operand_count - 1]});
  }
  auto& memory = request.operands[request.operand_count - 1].mem;
  const i64 addend = memory.displacement - static_cast<i64>(redirect.original_table);
  memory.displacement = std::numeric_limits<i32>::max();
  Chunk& out = code.out();
  encode(out, request);
  out.fixups.emplace_back(out.bytes.size() - 4, FixupKind::Absolute32, redirect.private_table, addend);
  if (redirect.anchor == no_register) return;
  const ZydisEncoderOperand entry = request.operands[0];
  const ZydisEncoderOperand sum{
      .type = ZYDIS_OPERAND_TYPE_MEMORY,
      .mem = {.base = entry.reg.value, .index = zydis_register(redirect.anchor), .scale = 1, .size = 8}};
  encode(out, request_for(ZYDIS_MNEMONIC_LEA, {entry, sum}));
}

void X86Isa::jump_through(Assembler& code, Bytes bytes, Register reg) const {
  ZydisEncoderRequest request = request_for(ZYDIS_MNEMONIC_JMP, {register_operand(reg)});
  request.prefixes = request_like(bytes).prefixes & ZYDIS_ATTRIB_HAS_NOTRACK;
  encode(code.out(), request);
}

// A counter's address is relative to the program counter, plus the GS base, which selects the thread's slab.
void X86Isa::increment(Assembler& code, Target counter, bool flags_are_live) const {
  Chunk& out = code.out();
  if (!flags_are_live) return write_relative(out, {0x65, 0x48, 0xff, 0x05}, counter);  // incq
  enter_below_red_zone(code);
  out.bytes.byte(0x50);  // push %rax
  code.set_stack_growth(red_zone + 8);
  write_relative(out, {0x65, 0x48, 0x8b, 0x05}, counter);  // mov counter, %rax
  out.bytes.append({0x48, 0x8d, 0x40, 0x01});              // lea 1(%rax), %rax
  write_relative(out, {0x65, 0x48, 0x89, 0x05}, counter);  // mov %rax, counter
  out.bytes.byte(0x58);                                    // pop %rax
  code.set_stack_growth(red_zone);
  leave_below_red_zone(code);
}

void X86Isa::check_thread(Assembler& code, bool below_stack_is_live) const {
  if (below_stack_is_live) enter_below_red_zone(code);
  call(code, runtime(RuntimeRoutine::CheckThread));
  if (below_stack_is_live) leave_below_red_zone(code);
}

// The routine takes the target and the site from the stack, and removes them.
void X86Isa::count_target(Assembler& code, Bytes bytes, const Instruction& transfer, u32 site) const {
  const i16 skipped = transfer.flow == Flow::IndirectJump ? red_zone : 0;
  if (skipped != 0) enter_below_red_zone(code);
  const ZydisEncoderRequest original = request_like(bytes);
  ZydisEncoderRequest push = request_for(ZYDIS_MNEMONIC_PUSH, {original.operands[0]});
  push.prefixes = original.prefixes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS);
  if (push.operands[0].mem.base == ZYDIS_REGISTER_RSP) push.operands[0].mem.displacement += skipped;
  Chunk& out = code.out();
  encode(out, push);
  if (transfer.use == Use::Access) {
    out.fixups.emplace_back(out.bytes.size() - 4, FixupKind::Relative32, Target::original(transfer.target),
                            -4);
  }
  code.set_stack_growth(skipped + 8);
  out.bytes.byte(0x68);  // push $site
  out.bytes.write(site);
  code.set_stack_growth(skipped + 16);
  call(code, runtime(RuntimeRoutine::CountTarget));
  code.set_stack_growth(skipped);
  if (skipped != 0) leave_below_red_zone(code);
}

void X86Isa::call(Assembler& code, Target target) const { write_relative(code.out(), {0xe8}, target); }

}  // namespace temper
