// Only transfers and instructions that depend on their own address need to be told apart, so a few bit masks
// are enough, and extensions such as SVE and SME pass through unseen.
#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/word.h"

namespace temper {
namespace {

using namespace aarch64;

void set_target(Instruction& instruction, FixupKind field, u64 target) {
  instruction.target_field = static_cast<u8>(field);
  instruction.target = target;
}

void set_branch(Instruction& instruction, Flow flow, FixupKind field, i64 words) {
  instruction.flow = flow;
  set_target(instruction, field, instruction.address + words * word_size);
}

void decode_address(Word word, Instruction& instruction) {
  const u64 target = word.computed_address(instruction.address);
  // GNU ld avoids erratum 843419 by turning an adrp in a page's last two words into an adr of the same page.
  const bool was_adrp = (target & page_mask) == 0 && (instruction.address & page_mask) >= 0xff8;
  instruction.use = word.is_adrp() || was_adrp ? Use::Page : Use::Address;
  instruction.has_short_reach = word.is_adr();
  instruction.changes_when_moved = true;
  set_target(instruction, FixupKind::Page21, target);
}

void decode_hint(u32 number, Instruction& instruction) {
  constexpr u32 paciasp = 25;
  constexpr u32 pacibsp = 27;
  constexpr u32 pacm = 39;
  instruction.is_nop = number == 0;
  instruction.is_landing_marker = (number & ~6U) == 32;
  instruction.implies_call_marker = number == paciasp || number == pacibsp;
  // It makes the program counter a part of the return address's signature.
  instruction.is_unmovable = number == pacm;
}

void decode_register_branch(Word word, Instruction& instruction) {
  const u32 operation = word.bits(21, 3);
  instruction.flow = operation == 0 ? Flow::IndirectJump : operation == 1 ? Flow::IndirectCall : Flow::Return;
  const bool signs_with_address = operation == 2 && word.bit(11) && word.rd() != register_31;
  instruction.is_unmovable = operation > 2 || signs_with_address;
}

void decode_control(Word word, Instruction& instruction) {
  if (word.is(0x7c000000, 0x14000000)) {
    set_branch(instruction, word.bit(31) ? Flow::Call : Flow::Jump, FixupKind::Branch26,
               word.signed_bits(0, 26));
  } else if (word.is_flag_branch()) {
    const u32 test = word.bits(1, 3);
    set_branch(instruction, test == 7 ? Flow::Jump : Flow::Branch, FixupKind::Branch19,
               word.signed_bits(5, 19));
    instruction.tests_unsigned_order = test == 1 || test == 4;
  } else if (word.is_compare_branch()) {
    set_branch(instruction, Flow::Branch, FixupKind::Branch19, word.signed_bits(5, 19));
  } else if (word.is_test_branch()) {
    set_branch(instruction, Flow::Branch, FixupKind::Branch14, word.signed_bits(5, 14));
  } else if (word.is_register_branch()) {
    decode_register_branch(word, instruction);
  } else if (word.is(0xfffff01f, 0xd503201f)) {
    decode_hint(word.bits(5, 7), instruction);
  } else if (word.is(0xffe0001f, 0xd4000001) || word.is(0xffffffe0, 0xd51bd040)) {
    // After svc, or a write to tpidr_el0, this may be another thread.
    instruction.flow = Flow::SystemCall;
  } else if (word.is(0xff000000, 0xd4000000)) {
    instruction.flow = Flow::Trap;
    instruction.is_unmovable = word.bits(21, 3) > 2;
  } else if (!word.is(0xff000000, 0xd5000000)) {
    // Branches of later extensions.
    instruction.is_unmovable = true;
  }
}

void decode_access(Word word, Instruction& instruction) {
  if (word.is_literal_load()) {
    instruction.use = Use::Access;
    instruction.changes_when_moved = true;
    set_target(instruction, FixupKind::Branch19, instruction.address + word.signed_bits(5, 19) * word_size);
  } else if (word.is(0x3f800000, 0x08000000) && (word.bit(31) || !word.bit(21))) {
    instruction.opens_exclusive = word.bit(22);
    instruction.closes_exclusive = !word.bit(22);
  }
}

// A counter's increment destroys ip0 and ip1, and leaves the condition flags alone.
bool reads_probe_registers(Word word, u64 address) {
  const bool names_one =
      word.bits(1, 4) == 8 || word.bits(6, 4) == 8 || word.bits(11, 4) == 8 || word.bits(17, 4) == 8;
  return names_one && (describe(word, address).reads & (set_of(ip0) | set_of(ip1))) != 0;
}

void decode_word(Word word, Instruction& instruction) {
  const u32 group = word.bits(25, 4);
  if (word.is_memory_access()) {
    decode_access(word, instruction);
  } else if (group == 0b1010 || group == 0b1011) {
    decode_control(word, instruction);
  } else if (word.is_adr() || word.is_adrp()) {
    decode_address(word, instruction);
  } else if (word.is(0xffc00000, 0x91000000)) {
    instruction.target_field = static_cast<u8>(FixupKind::PageOffset12);
  } else if (word.is_multiply_accumulate()) {
    instruction.changes_when_moved = true;
  } else if (word.is(0xffff0000, 0)) {
    instruction.flow = Flow::Trap;
  } else if (group == 0b0001 || group == 0b0011 || (group == 0 && !word.bit(31))) {
    instruction.is_data = true;
  } else if (word.is(0xffff8000, 0xdac18000) || word.is(0xffc0001f, 0xf380001f)) {
    // Signing and authentication with the program counter.
    instruction.is_unmovable = true;
  }
  instruction.reads_flags = reads_probe_registers(word, instruction.address);
}

}  // namespace

size_t AArch64Isa::decode(Bytes bytes, u64 address, std::vector<Instruction>& out) const {
  if (address % word_size != 0) return 0;
  size_t offset = 0;
  for (; offset + word_size <= bytes.size(); offset += word_size) {
    Instruction& instruction = out.emplace_back();
    instruction.address = address + offset;
    instruction.size = word_size;
    decode_word(Word::at(bytes.subspan(offset)), instruction);
  }
  return offset;
}

// A condition is the branch itself, without its distance.
Condition AArch64Isa::condition(Bytes bytes, const Instruction& /*branch*/, bool inverted) const {
  const Word word = Word::at(bytes);
  return (inverted ? word.opposite_branch() : word.value) & (word.is_test_branch() ? 0xfff8001f : 0xff00001f);
}

// Decoding sees every word of bytes that start on a word boundary.
void AArch64Isa::guess_addresses(Bytes bytes, u64 address, absl::FunctionRef<void(u64)> visit) const {
  if (address % word_size == 0) return;
  for (size_t offset = -address % word_size; offset + word_size <= bytes.size(); offset += word_size) {
    const Word word = Word::at(bytes.subspan(offset));
    const u64 span = word.is_adrp() ? page_mask : word.is_adr() ? 1 : 0;
    for (u64 i = 0; i < span; i += word_size) visit(word.computed_address(address + offset) + i);
  }
}

// The veneers for Cortex-A53 errata 843419 and 835769.
bool AArch64Isa::is_erratum_veneer(Bytes bytes, const Instruction& jump) const {
  if (bytes.size() < size_t{2} * word_size) return false;
  const Word moved = Word::at(bytes);
  const Word back = Word::at(bytes.subspan(word_size));
  return (moved.has_unsigned_offset() || moved.is_multiply_accumulate()) && back.is(0xfc000000, 0x14000000) &&
         jump.target + back.signed_bits(0, 26) * word_size == jump.address;
}

Fixup AArch64Isa::retarget(const Instruction& instruction, Target target) const {
  return {0, static_cast<FixupKind>(instruction.target_field), target};
}

}  // namespace temper
