#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/word.h"

namespace temper {
namespace {

using namespace aarch64;

constexpr u32 nop = 0xd503201f;
constexpr u32 bti_c = 0xd503245f;
constexpr u32 bti_j = 0xd503249f;
constexpr u32 b = 0x14000000;
constexpr u32 br = 0xd61f0000;
constexpr u32 ret = 0xd65f0000;
constexpr u32 adrp = 0x90000000;
constexpr u32 add_immediate = 0x91000000;
constexpr u32 add_register = 0x8b000000;
constexpr u32 load_x = 0xf9400000;
constexpr u32 store_x = 0xf9000000;

constexpr u32 with(u32 opcode, Register rd, Register rn = 0, Register rm = 0) {
  return opcode | rd | u32{rn} << 5 | u32{rm} << 16;
}

void write(Chunk& out, u32 word) { out.bytes.write(word); }

void write(Chunk& out, u32 word, FixupKind field, Target target, i64 addend = 0) {
  out.fixups.emplace_back(out.bytes.size(), field, target, addend);
  write(out, word);
}

void write_address(Chunk& out, Register into, Target target, i64 addend = 0) {
  write(out, with(adrp, into), FixupKind::Page21, target, addend);
  write(out, with(add_immediate, into, into), FixupKind::PageOffset12, target, addend);
}

// Nothing is live below the stack pointer: there is no red zone.
void push_scratch(Assembler& code, i16 frame_size = 16) {
  write(code.out(), with(0xa9800000 | ip1 << 10 | (-frame_size / 8 & 0x7f) << 15, ip0, register_31));  // stp
  code.set_stack_growth(frame_size);
}

void pop_scratch(Assembler& code, i16 frame_size = 16) {
  write(code.out(), with(0xa8c00000 | ip1 << 10 | frame_size / 8 << 15, ip0, register_31));  // ldp
  code.set_stack_growth(0);
}

// The constant stays in the old code's pool.
void write_literal_load(Assembler& code, Word word, Target literal) {
  const bool is_vector = word.bit(26);
  // ldr w, x, ldrsw and prfm; then ldr s, d and q.
  constexpr std::array<u32, 8> loads{0xb9400000, load_x,     0xb9800000, 0,
                                     0xbd400000, 0xfd400000, 0x3dc00000, 0};
  const u32 opcode = loads[word.bits(30, 2) + (is_vector ? 4 : 0)];
  if (opcode == 0 || (!is_vector && word.rd() == register_31)) return;
  const Register base = is_vector ? ip0 : word.rd();
  if (is_vector) push_scratch(code);
  write_address(code.out(), base, literal);
  write(code.out(), with(opcode, word.rd(), base));
  if (is_vector) pop_scratch(code);
}

// Cortex-A53 erratum 835769: a multiply-accumulate must not directly follow a memory access.
void write_multiply(Chunk& out, Word word) {
  if (out.bytes.size() >= word_size && Word::at(out.bytes.bytes().last(word_size)).is_memory_access()) {
    write(out, nop);
  }
  write(out, word.value);
}

}  // namespace

u32 AArch64Isa::branch_size(Condition condition, i64 distance) const {
  if (condition == always) return word_size;
  return fits_signed(distance, Word{condition}.is_test_branch() ? 16 : 21) ? word_size : 2 * word_size;
}

void AArch64Isa::write_branch(Chunk& out, Condition condition, u32 size, Target target) const {
  const Word word{condition};
  if (condition != always && size == word_size) {
    return write(out, condition, word.is_test_branch() ? FixupKind::Branch14 : FixupKind::Branch19, target);
  }
  constexpr u32 over_next_word = 2 << 5;
  if (condition != always) write(out, word.opposite_branch() | over_next_word);
  write(out, b, FixupKind::Branch26, target);
}

void AArch64Isa::write_nops(ByteBuffer& out, u32 size) const {
  for (u32 written = 0; written < size; written += word_size) out.write(nop);
}

void AArch64Isa::write_call_marker(ByteBuffer& out) const { out.write(bti_c); }

// A return is the one indirect transfer that needs no landing marker, but it is predicted badly.
void AArch64Isa::write_veneer(Chunk& out, Target target, bool may_need_marker) const {
  write_address(out, ip0, target);
  write(out, with(may_need_marker ? ret : br, 0, ip0));
}

// Cortex-A53 erratum 843419 needs an adrp in one of a page's last two words, then a memory access, and then,
// next or next but one, an access through the adrp's result.
u32 AArch64Isa::erratum_padding(Bytes code) const {
  const auto word = [&](size_t index) {
    return (index + 1) * word_size <= code.size() ? Word::at(code.subspan(index * word_size)) : Word{nop};
  };
  const auto uses_page = [&](Word access) {
    return access.has_unsigned_offset() && access.rn() == word(0).rd();
  };
  return word(1).is_memory_access() && (uses_page(word(2)) || uses_page(word(3))) ? 2 * word_size : 0;
}

void AArch64Isa::write_moved(Assembler& code, Bytes bytes, const Instruction& instruction,
                             Target target) const {
  const Word word = Word::at(bytes);
  if (word.is_literal_load()) return write_literal_load(code, word, target);
  if (word.is_multiply_accumulate()) return write_multiply(code.out(), word);
  if (word.rd() == register_31) return;
  if (instruction.use == Use::Address) return write_address(code.out(), word.rd(), target);
  code.guard_against_erratum();
  write(code.out(), with(adrp, word.rd()), FixupKind::Page21, target);
}

void AArch64Isa::look_up(Assembler& code, Bytes bytes, const TableLookup& lookup) const {
  const Word load = Word::at(bytes);
  constexpr u32 scaled_ldrsw = 0xb8a01800;
  const u32 extension = load.bits(13, 3) << 13;
  Chunk& out = code.out();
  write_address(out, lookup.helper, lookup.first_entry);
  write(out, with(scaled_ldrsw | extension, lookup.into, lookup.helper, load.rm()));
  write(out, with(add_register, lookup.into, lookup.helper, lookup.into));
}

void AArch64Isa::jump_through(Assembler& code, Bytes /*bytes*/, Register reg) const {
  write(code.out(), with(br, 0, reg));
}

// The second word of the thread control block, which the ABI reserves, holds the distance to the thread's
// slab.
void AArch64Isa::increment(Assembler& code, Target counter, bool flags_are_live) const {
  if (flags_are_live) push_scratch(code);
  Chunk& out = code.out();
  write(out, with(0xd53bd040, ip0));  // mrs tpidr_el0
  write(out, with(load_x | 1 << 10, ip0, ip0));
  write(out, with(adrp, ip1), FixupKind::Page21, counter);
  write(out, with(add_register, ip0, ip0, ip1));
  write(out, with(load_x, ip1, ip0), FixupKind::PageOffset9, counter);
  write(out, with(add_immediate | 1 << 10, ip1, ip1));
  write(out, with(store_x, ip1, ip0), FixupKind::PageOffset9, counter);
  if (flags_are_live) pop_scratch(code);
}

void AArch64Isa::check_thread(Assembler& code, bool /*below_stack_is_live*/) const {
  push_scratch(code);
  call(code, runtime(RuntimeRoutine::CheckThread));
  pop_scratch(code);
}

// The routine finds the target and the site on the stack, above the saved registers.
void AArch64Isa::count_target(Assembler& code, Bytes bytes, const Instruction& /*transfer*/, u32 site) const {
  push_scratch(code, 32);
  Chunk& out = code.out();
  write(out, with(store_x | 2 << 10, Word::at(bytes).rn(), register_31));
  write(out, with(0xd2800000 | (site & 0xffff) << 5, ip0));  // movz
  write(out, with(0xf2a00000 | (site >> 16) << 5, ip0));     // movk, lsl 16
  write(out, with(store_x | 3 << 10, ip0, register_31));
  call(code, runtime(RuntimeRoutine::CountTarget));
  pop_scratch(code, 32);
}

// The return address goes in ip1, so that the link register and its unwind rule stay as they are.
void AArch64Isa::call(Assembler& code, Target target) const {
  Chunk& out = code.out();
  write(out, with(0x10000040, ip1));  // adr, two words on
  write(out, b, FixupKind::Branch26, target);
  write(out, bti_j);
}

}  // namespace temper
