#include "isa/x86_64/x86_64.h"
#include "isa/x86_64/zydis.h"

namespace temper {
namespace {

using Kind = Operation::Kind;

enum : Register { Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15 };

template <typename... Registers>
constexpr RegisterSet all_of(Registers... registers) {
  return (set_of(registers) | ...);
}

Register number_of(ZydisRegister reg) {
  if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15) return no_register;
  if (reg >= ZYDIS_REGISTER_AX) return (reg - ZYDIS_REGISTER_AX) % 16;
  return reg >= ZYDIS_REGISTER_AH ? reg - ZYDIS_REGISTER_AH : reg - ZYDIS_REGISTER_AL;
}

Register register_of(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand.reg.value) : no_register;
}

void note_uses(const ZydisDecodedOperand& operand, Operation& operation) {
  const bool reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    operation.reads |= set_of(number_of(operand.mem.base)) | set_of(number_of(operand.mem.index));
    operation.reads_memory |= reads;
    operation.writes_memory |= writes;
    return;
  }
  const RegisterSet reg = set_of(register_of(operand));
  const bool overwrites = (operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0 && operand.size >= 32;
  if (reads || (writes && !overwrites)) operation.reads |= reg;
  if (writes) operation.writes |= reg;
}

// Sets the kind only if the operand is a plain 64-bit address.
void set_address(Kind kind, const FullInstruction& full, const ZydisDecodedOperand& operand, u64 next,
                 Operation& operation) {
  const auto& memory = operand.mem;
  if (full.decoded.address_width != 64 || memory.type == ZYDIS_MEMOP_TYPE_VSIB ||
      memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) {
    return;
  }
  operation.kind = kind;
  operation.base = number_of(memory.base);
  operation.index = number_of(memory.index);
  operation.scale = std::max<u8>(memory.scale, 1);
  operation.offset = memory.disp.value + static_cast<i64>(memory.base == ZYDIS_REGISTER_RIP ? next : 0);
  operation.width = std::min(operand.size / 8, 255);
}

// `source` is moved, whole, into a register or the program counter.
void describe_move(const FullInstruction& full, const ZydisDecodedOperand& source, u64 next,
                   Operation& operation) {
  if (source.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    set_address(Kind::Load, full, source, next, operation);
  } else if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    operation.kind = Kind::Compute;
    operation.offset = source.imm.value.s;
  } else if (register_of(source) != no_register && source.size == 64) {
    operation.kind = Kind::Compute;
    operation.base = register_of(source);
  }
}

void describe_add(const ZydisDecodedOperand& source, Operation& operation) {
  operation.kind = source.type == ZYDIS_OPERAND_TYPE_MEMORY ? Kind::Arithmetic : Kind::Compute;
  operation.base = operation.data;
  operation.index = register_of(source);
  if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) operation.offset = source.imm.value.s;
}

void describe_register_result(const FullInstruction& full, u64 next, Operation& operation) {
  const ZydisDecodedOperand& source = full.operands[1];
  const u16 bits = full.operands[0].size;
  operation.data = register_of(full.operands[0]);
  switch (full.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
      if (bits >= 32) describe_move(full, source, next, operation);
      break;
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_CDQE:
      if (bits != 64) break;
      operation.is_signed = true;
      if (source.type == ZYDIS_OPERAND_TYPE_MEMORY) {
        return set_address(Kind::Load, full, source, next, operation);
      }
      operation.kind = Kind::SignExtend;
      operation.base = register_of(source);
      operation.width = source.size / 8;
      break;
    case ZYDIS_MNEMONIC_LEA:
      operation.kind = Kind::Arithmetic;
      if (bits == 64) set_address(Kind::Compute, full, source, next, operation);
      break;
    case ZYDIS_MNEMONIC_ADD:
      operation.kind = Kind::Arithmetic;
      if (bits == 64) describe_add(source, operation);
      break;
    case ZYDIS_MNEMONIC_SUB:
      operation.kind = Kind::Arithmetic;
      break;
    case ZYDIS_MNEMONIC_XOR:
      if (bits >= 32 && register_of(source) == operation.data) operation.reads = 0;
      break;
    default:
      break;
  }
}

}  // namespace

const Conventions& X86Isa::conventions() const {
  static constexpr Conventions system_v{
      .stack_pointer = Rsp,
      .frame_pointer = Rbp,
      .dwarf_stack_pointer = 7,
      .dwarf_frame_pointer = 6,
      .dwarf_program_counter = 16,
      .dwarf_destroyed = 0b1111'0011'0111,
      .entry_frame_offset = 8,
      .arguments = all_of(Rdi, Rsi, Rdx, Rcx, R8, R9, R10),
      .results = all_of(Rax, Rdx, Rcx, R8),  // LLVM uses all four between its own functions
      .preserved = all_of(Rbx, Rsp, Rbp, R12, R13, R14, R15),
      .scratch = all_of(Rcx, Rdx, Rsi, Rdi, R8, R9, R10, R11),
      .shortest_instruction = 1,
      .function_alignment = 16,
      .page_size = 0x1000,
  };
  return system_v;
}

Operation X86Isa::operation(Bytes bytes, const Instruction& instruction) const {
  Operation operation;
  if (instruction.is_nop) return operation;
  FullInstruction full(bytes);
  // A branch over a lock prefix comes with the instruction after it.
  if (full.decoded.length < instruction.size) full = FullInstruction(bytes.subspan(full.decoded.length));
  for (const auto& operand : std::span(full.operands).first(full.decoded.operand_count)) {
    note_uses(operand, operation);
  }
  if (full.decoded.operand_count == 0) return operation;
  const ZydisDecodedOperand& first = full.operands[0];
  if (instruction.flow == Flow::IndirectJump || instruction.flow == Flow::IndirectCall) {
    describe_move(full, first, instruction.end(), operation);
  } else if (instruction.flow == Flow::SystemCall) {
    operation.reads = conventions().arguments | set_of(Rax);
    operation.writes |= set_of(Rax);
  } else if (first.type == ZYDIS_OPERAND_TYPE_MEMORY &&
             (first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
    set_address(Kind::Store, full, first, instruction.end(), operation);
    if (full.decoded.mnemonic == ZYDIS_MNEMONIC_MOV && first.size == 64) {
      operation.data = register_of(full.operands[1]);
    }
  } else if (register_of(first) != no_register && full.decoded.operand_count >= 2) {
    describe_register_result(full, instruction.end(), operation);
  }
  return operation;
}

}  // namespace temper
