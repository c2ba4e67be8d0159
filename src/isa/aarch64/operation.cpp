#include <elf.h>

#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/word.h"

namespace temper {
namespace aarch64 {
namespace {

using Kind = Operation::Kind;

constexpr RegisterSet range(Register first, Register last) {
  return ((RegisterSet{2} << last) - 1) & ~(set_of(first) - 1);
}

// For a field in which 31 stands for zero.
constexpr Register unless_zero(Register reg) { return reg == register_31 ? no_register : reg; }
constexpr RegisterSet general(Register reg) { return set_of(unless_zero(reg)); }

void set_result(Operation& operation, Kind kind, Register data) {
  operation.kind = kind;
  operation.data = data;
  operation.writes |= set_of(data);
}

void may_change(Operation& operation, RegisterSet registers) {
  operation.reads |= registers;
  operation.writes |= registers;
  operation.doubtful_writes |= registers;
}

void describe_add_immediate(Word word, Operation& operation) {
  const bool sets_flags = word.bit(29);
  const i64 amount = i64{word.bits(10, 12)} << (word.bit(22) ? 12 : 0);
  const Register result = sets_flags ? unless_zero(word.rd()) : word.rd();
  operation.reads = set_of(word.rn());
  operation.base = word.rn();
  operation.offset = word.bit(30) ? -amount : amount;
  const Kind plain = word.bit(31) ? Kind::Compute : Kind::Arithmetic;
  set_result(operation, !sets_flags ? plain : word.bit(30) ? Kind::Compare : Kind::Arithmetic, result);
}

void describe_immediate(Word word, u64 address, Operation& operation) {
  if (word.is_adr() || word.is_adrp()) {
    operation.offset = static_cast<i64>(word.computed_address(address));
    return set_result(operation, Kind::Compute, unless_zero(word.rd()));
  }
  const u32 group = word.bits(23, 3);
  if (group == 0b010) return describe_add_immediate(word, operation);
  const bool is_wide_move = group == 0b101;
  const bool keeps_bits = is_wide_move ? word.bits(29, 2) == 3 : group == 0b110 && word.bits(29, 2) == 1;
  operation.reads = (is_wide_move ? 0 : general(word.rn())) | (group == 0b111 ? general(word.rm()) : 0) |
                    (keeps_bits ? general(word.rd()) : 0);
  set_result(operation, is_wide_move ? Kind::Other : Kind::Arithmetic, unless_zero(word.rd()));
  const u32 kept_bits = word.bits(10, 6) + 1;
  if (word.is(0xffff0000, 0x93400000) && (kept_bits == 8 || kept_bits == 16 || kept_bits == 32)) {
    operation.kind = Kind::SignExtend;
    operation.base = unless_zero(word.rn());
    operation.width = kept_bits / 8;
  }
}

void describe_add(Word word, Operation& operation) {
  const bool extends = word.bit(21);
  const u32 shift = extends ? word.bits(10, 3) : word.bits(10, 6);
  operation.base = extends ? word.rn() : unless_zero(word.rn());
  operation.reads |= set_of(operation.base);
  set_result(operation, Kind::Arithmetic, extends && !word.bit(29) ? word.rd() : unless_zero(word.rd()));
  if (word.bits(29, 3) != 0b100 || word.bits(22, 2) != 0 || shift > 4) return;
  operation.kind = Kind::Compute;
  operation.index = unless_zero(word.rm());
  operation.scale = 1 << shift;
  operation.index_width = extends ? 1 << word.bits(13, 2) : 8;
  operation.is_signed = extends && word.bit(15);
}

void describe_registers(Word word, Operation& operation) {
  operation.reads = general(word.rn());
  if (word.is(0x1fe00000, 0x1a400000)) {  // conditional compare
    operation.reads |= word.bit(11) ? 0 : general(word.rm());
    return;
  }
  // One source: pointer authentication changes its result in place.
  if (word.is(0x5fe00000, 0x5ac00000)) return may_change(operation, general(word.rd()));
  operation.reads |= general(word.rm()) | (word.bits(24, 5) == 0b11011 ? general(word.ra()) : 0);
  // These only set flags, and have other things in the result's field.
  if (word.is(0x1fe00000, 0x1a000000) && word.bits(10, 6) != 0) {
    return may_change(operation, general(word.rd()));
  }
  // A pointer is still one after csel, or after the eor with which glibc unscrambles it.
  const bool keeps_pointer = word.is(0x5fe00c00, 0x1a800000) || word.is(0xffe0fc00, 0xca000000);
  set_result(operation, keeps_pointer ? Kind::Other : Kind::Arithmetic, unless_zero(word.rd()));
  if (word.bits(24, 5) == 0b01011) return describe_add(word, operation);
  if (word.is(0x7fe0ffe0, 0x2a0003e0)) {  // mov
    operation.kind = word.bit(31) && word.rm() != register_31 ? Kind::Compute : Kind::Other;
    operation.base = unless_zero(word.rm());
  }
}

void describe_pair(Word word, Operation& operation) {
  const bool is_vector = word.bit(26);
  const u32 size = is_vector ? 4 << word.bits(30, 2) : word.bit(31) ? 8 : 4;
  const RegisterSet pair = is_vector ? 0 : general(word.rd()) | general(word.ra());
  if (word.bit(23)) operation.writes |= set_of(word.rn());
  (word.bit(22) ? operation.writes : operation.reads) |= pair;
  (word.bit(22) ? operation.reads_memory : operation.writes_memory) = true;
  if (word.bit(22)) return;
  operation.kind = Kind::Store;
  operation.width = 2 * size;
  operation.offset = word.bits(23, 2) == 1 ? 0 : word.signed_bits(15, 7) * size;
}

void describe_place(Word word, Operation& operation) {
  if (word.has_unsigned_offset()) {
    operation.offset = i64{word.bits(10, 12)} * operation.width;
  } else if (word.bit(21)) {
    operation.index = unless_zero(word.rm());
    operation.scale = word.bit(12) ? operation.width : 1;
    operation.reads |= set_of(operation.index);
  } else {
    if (word.bit(10)) operation.writes |= set_of(word.rn());
    operation.offset = word.bits(10, 2) == 1 ? 0 : word.signed_bits(12, 9);
  }
}

void describe_single(Word word, Operation& operation) {
  const bool is_vector = word.bit(26);
  const u32 opcode = word.bits(22, 2);
  operation.width = is_vector && opcode >= 2 ? 16 : 1 << word.bits(30, 2);
  describe_place(word, operation);
  const Register data = is_vector ? no_register : unless_zero(word.rd());
  if (is_vector ? opcode % 2 == 0 : opcode == 0) {
    operation.kind = Kind::Store;
    operation.writes_memory = true;
    operation.reads |= set_of(data);
    if (operation.width == 8) operation.data = data;
  } else if (is_vector || operation.width != 8 || opcode == 1) {  // not a prefetch
    operation.reads_memory = true;
    operation.is_signed = opcode == 2;
    // Sign extension to 32 bits is neither signed nor unsigned in the whole register.
    set_result(operation, is_vector || opcode == 3 ? Kind::Other : Kind::Load, data);
  }
}

void describe_access(Word word, Operation& operation) {
  if (word.is_literal_load()) {
    operation.reads_memory = true;
    if (!word.bit(26) && word.bits(30, 2) != 3) operation.writes = general(word.rd());
    return;
  }
  operation.base = word.rn();
  operation.reads = set_of(word.rn());
  const bool is_single = word.is(0x3b200000, 0x38000000) || word.is(0x3b200c00, 0x38200800);
  if (word.has_unsigned_offset() || is_single) return describe_single(word, operation);
  if (word.is(0x3a000000, 0x28000000)) return describe_pair(word, operation);
  operation.reads_memory = word.bit(22);
  operation.writes_memory = !word.bit(22);
  if (word.is(0xbe000000, 0x0c000000)) {  // vector structures
    if (word.bit(23)) may_change(operation, set_of(word.rn()));
    operation.reads |= word.bit(23) ? general(word.rm()) : 0;
  } else if (word.is(0x3f200000, 0x08000000) || word.is(0x3fa00000, 0x08a00000) ||
             word.is(0x3f200c00, 0x38200000)) {  // ordered, exclusive and atomic
    may_change(operation, general(word.rd()) | general(word.rm()));
    const bool moves_eight = word.is(0xfffc8c00, 0xf83c8000) || word.is(0xffe0ec00, 0xf820a000);
    if (moves_eight) may_change(operation, range(0, link_register));
  } else {
    // Pairs of registers, memory tags, block copies, and whatever is added later.
    const RegisterSet named = general(word.rd()) | general(word.rm());
    may_change(operation,
               named | ((named << 1) & ~set_of(register_31)) | general(word.ra()) | general(word.rn()));
  }
}

void describe_control(Word word, Operation& operation) {
  const bool is_hint = word.is(0xfffff01f, 0xd503201f);
  const bool is_system_write = word.is(0xffe00000, 0xd5000000) && !is_hint;
  if (word.is(0xfc000000, 0x94000000)) {
    operation.writes = set_of(link_register);
  } else if (word.is_compare_branch() || word.is_test_branch() || is_system_write) {
    operation.reads = general(word.rd());
  } else if (word.is_register_branch()) {
    const bool authenticates = word.bit(11);
    operation.kind = Kind::Compute;
    operation.base = unless_zero(word.rn());
    operation.reads = general(word.rn()) | (authenticates ? general(word.rd()) | set_of(link_register) : 0);
    if (word.bits(21, 3) == 1) operation.writes = set_of(link_register);
    if (authenticates) operation.kind = Kind::Other;
  } else if (is_hint) {
    const u32 hint = word.bits(5, 7);
    if (hint == 7 || (hint >= 24 && hint < 32)) may_change(operation, set_of(link_register));
    if ((hint >= 8 && hint < 16) || hint == 40) may_change(operation, set_of(ip0) | set_of(ip1));
  } else if (word.is(0xff000000, 0xd4000000)) {
    operation.reads = range(0, 8);
    operation.writes = set_of(0);
  } else if (word.is(0xffe00000, 0xd5200000)) {  // mrs
    operation.writes = general(word.rd());
  } else if (word.is(0xffc00000, 0xd5400000)) {  // system instructions on a pair
    may_change(operation, general(word.rd()) | general(word.rd() | 1));
  }
}

// Few vector instructions touch an integer register.
void describe_vector(Word word, Operation& operation) {
  if (word.is(0x5f200000, 0x1e000000) || word.is(0x5f20fc00, 0x1e200000)) {  // conversions and fmov
    const u32 opcode = word.bits(16, 3);
    const bool from_integer = opcode == 2 || opcode == 3 || opcode == 7;
    (from_integer ? operation.reads : operation.writes) = general(from_integer ? word.rn() : word.rd());
  } else if (word.is(0xbfe08c00, 0x0e000c00)) {  // dup, ins, smov and umov
    (word.bit(13) ? operation.writes : operation.reads) = general(word.bit(13) ? word.rd() : word.rn());
  }
}

// Any field of an SVE or SME instruction is taken to be read.
void describe_scalable(Word word, Operation& operation) {
  const bool is_matrix = word.bits(25, 4) == 0;
  operation.reads = set_of(word.rn()) | set_of(word.rm()) | range(is_matrix ? 8 : 12, 15);
  const bool gives_integer = word.is(0xff20f000, 0x04205000) || word.is(0xff20e000, 0x0420e000) ||
                             word.is(0xff2ee000, 0x0520a000) || word.is(0xff30c000, 0x25208000) ||
                             word.is(0xfffc8fe0, 0xc04c03e0);
  if (gives_integer) may_change(operation, set_of(word.rd()));
  if (is_matrix || !word.bit(31)) return;
  operation.writes_memory = word.bits(29, 2) == 3;
  operation.reads_memory = !operation.writes_memory;
}

}  // namespace

Operation describe(Word word, u64 address) {
  Operation operation;
  const u32 group = word.bits(25, 4);
  if (word.is_memory_access()) {
    describe_access(word, operation);
  } else if (group >> 1 == 0b100) {
    describe_immediate(word, address, operation);
  } else if (group >> 1 == 0b101) {
    describe_control(word, operation);
  } else if (group % 8 == 0b101) {
    describe_registers(word, operation);
  } else if (group % 8 == 0b111) {
    describe_vector(word, operation);
  } else if (!word.is(0xffff0000, 0)) {
    describe_scalable(word, operation);
  }
  return operation;
}

}  // namespace aarch64

const Conventions& AArch64Isa::conventions() const {
  using namespace aarch64;
  static constexpr Conventions aapcs64{
      .stack_pointer = register_31,
      .frame_pointer = 29,
      .dwarf_stack_pointer = 31,
      .dwarf_frame_pointer = 29,
      .dwarf_program_counter = 32,
      .dwarf_destroyed = (1 << 18) - 1,
      .entry_frame_offset = 0,
      .arguments = range(0, 8) | set_of(18),
      .results = range(0, 7),  // LLVM uses them all between its own functions
      .preserved = range(18, 29) | set_of(register_31),
      .scratch = range(ip0, ip1),
      .shortest_instruction = word_size,
      .function_alignment = 16,
      .page_size = 0x10000,
      .veneer_registers = range(ip0, ip1),
      .jump_reach = u64{1} << 27,
      .veneer_size = 3 * word_size,
      .marker_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
      .has_short_branches = true,
      .has_compact_tables = true,
  };
  return aapcs64;
}

Operation AArch64Isa::operation(Bytes bytes, const Instruction& instruction) const {
  return aarch64::describe(aarch64::Word::at(bytes), instruction.address);
}

}  // namespace temper
