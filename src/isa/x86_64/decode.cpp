// Everything that an Instruction holds, but for its target and constant, follows from the bytes before its
// displacement and immediate. A program has few distinct such prefixes, so Zydis decodes each one once and
// a trie remembers the answer.
#include <optional>

#include "isa/x86_64/x86_64.h"
#include "isa/x86_64/zydis.h"

namespace temper {
namespace {

struct Shape {
  Instruction instruction;
  u8 target_size = 0;
  u8 constant_size = 0;
  bool target_is_relative = false;
};

Flow flow_of(const ZydisDecodedInstruction& decoded) {
  const bool is_direct = decoded.raw.imm[0].is_relative;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return is_direct ? Flow::Jump : Flow::IndirectJump;
    case ZYDIS_MNEMONIC_CALL:
      return is_direct ? Flow::Call : Flow::IndirectCall;
    case ZYDIS_MNEMONIC_SYSCALL:
      return Flow::SystemCall;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
      return Flow::Trap;
    default:
      if (decoded.meta.category == ZYDIS_CATEGORY_RET) return Flow::Return;
      return is_direct ? Flow::Branch : Flow::Next;
  }
}

bool is_unmovable(const ZydisDecodedInstruction& decoded, Flow flow) {
  // loop, jrcxz and xbegin have no inverse.
  const u8 family = decoded.opcode & 0xf0;
  const bool is_jcc = family == (decoded.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70);
  const bool has_narrow_target = decoded.raw.imm[0].is_relative && decoded.raw.imm[0].size == 16;
  return (flow == Flow::Branch && !is_jcc) || has_narrow_target ||
         decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

// A shift by zero, or a string operation repeated zero times, leaves the flags alone; the kernel restores
// them.
bool may_keep_flags(const ZydisDecodedInstruction& decoded) {
  const ZydisInstructionCategory category = decoded.meta.category;
  const bool shifts_by_register =
      decoded.raw.imm[0].size == 0 && decoded.opcode != 0xd0 && decoded.opcode != 0xd1;
  return (category == ZYDIS_CATEGORY_SHIFT && shifts_by_register) || category == ZYDIS_CATEGORY_STRINGOP ||
         category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT;
}

void describe_flags(const ZydisDecodedInstruction& decoded, Instruction& instruction) {
  // The probe is an inc, which keeps the carry flag.
  constexpr u32 destroyed =
      ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
  const ZydisAccessedFlags* flags = decoded.cpu_flags;
  if (flags == nullptr) return;
  const u32 written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
  instruction.reads_flags = (flags->tested & destroyed) != 0;
  instruction.replaces_flags = (written & destroyed) == destroyed && !may_keep_flags(decoded);
}

void describe_fields(const ZydisDecodedInstruction& decoded, Shape& shape) {
  Instruction& instruction = shape.instruction;
  const auto& raw = decoded.raw;
  if (raw.imm[0].is_relative) {
    instruction.target_field = raw.imm[0].offset;
    shape.target_size = raw.imm[0].size / 8;
    shape.target_is_relative = true;
    return;
  }
  if (raw.imm[0].size >= 32) {
    instruction.constant_field = raw.imm[0].offset;
    shape.constant_size = raw.imm[0].size / 8;
  }
  if (raw.disp.size < 32 || instruction.is_nop) return;
  instruction.target_field = raw.disp.offset;
  shape.target_size = raw.disp.size / 8;
  shape.target_is_relative =
      (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && raw.modrm.mod == 0 && raw.modrm.rm == 5;
  const Use relative_use = decoded.mnemonic == ZYDIS_MNEMONIC_LEA ? Use::Address : Use::Access;
  instruction.use = shape.target_is_relative ? relative_use : Use::Displacement;
}

Shape shape_of(const ZydisDecodedInstruction& decoded) {
  Shape shape;
  Instruction& instruction = shape.instruction;
  instruction.size = decoded.length;
  instruction.flow = flow_of(decoded);
  // Other encodings that Zydis calls no-ops are hints on newer processors.
  instruction.is_nop =
      decoded.mnemonic == ZYDIS_MNEMONIC_NOP && (decoded.opcode == 0x90 || decoded.opcode == 0x1f);
  instruction.is_breakpoint = decoded.mnemonic == ZYDIS_MNEMONIC_INT3;
  instruction.is_landing_marker = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
  instruction.is_unmovable = is_unmovable(decoded, instruction.flow);
  instruction.uses_counter_base = (decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0 ||
                                  decoded.mnemonic == ZYDIS_MNEMONIC_WRGSBASE ||
                                  decoded.mnemonic == ZYDIS_MNEMONIC_RDGSBASE;
  describe_flags(decoded, instruction);
  describe_fields(decoded, shape);
  return shape;
}

class ShapeTrie {
 public:
  // Null if the bytes are not a whole instruction.
  const Shape* find(Bytes bytes) {
    u16 node = 0;
    for (const u8 byte : bytes) {
      node = nodes_[node][byte];
      if (node >= first_leaf) {
        const Shape& shape = shapes_[node - first_leaf];
        return shape.instruction.size <= bytes.size() ? &shape : nullptr;
      }
      if (node == 0) break;
    }
    return learn(bytes);
  }

 private:
  static constexpr u16 first_leaf = 0x2000;

  const Shape* learn(Bytes bytes) {
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&zydis_decoder(), nullptr, bytes.data(), bytes.size(), &decoded))) {
      return nullptr;
    }
    const auto& raw = decoded.raw;
    const size_t prefix = raw.disp.size != 0     ? raw.disp.offset
                          : raw.imm[0].size != 0 ? raw.imm[0].offset
                                                 : decoded.length;
    unlisted_ = shape_of(decoded);
    const bool is_full = nodes_.size() + prefix >= first_leaf || shapes_.size() + first_leaf > 0xffff;
    // A 3DNow! opcode comes after the displacement.
    if (is_full || decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW) return &unlisted_;
    u16 node = 0;
    for (const u8 byte : bytes.first(prefix - 1)) {
      if (nodes_[node][byte] == 0) {
        nodes_[node][byte] = nodes_.size();
        nodes_.emplace_back();
      }
      node = nodes_[node][byte];
    }
    nodes_[node][bytes[prefix - 1]] = first_leaf + shapes_.size();
    return &shapes_.emplace_back(unlisted_);
  }

  std::vector<std::array<u16, 256>> nodes_{1};
  std::vector<Shape> shapes_;
  Shape unlisted_;
};

// Gives 0 for a size of 0.
i64 read_field(Bytes instruction, u8 offset, u8 size) {
  u64 word = 0;
  if (offset + sizeof word <= instruction.size()) {
    word = load<u64>(&instruction[offset]);
  } else {
    std::memcpy(&word, &instruction[offset], size);
  }
  const unsigned unused_bits = (64 - 8 * size) % 64;
  return (static_cast<i64>(word << unused_bits) >> unused_bits) & -static_cast<i64>(size != 0);
}

constexpr u8 lock_prefix = 0xf0;

// glibc branches over a lock prefix while there is one thread. The pair moves as one instruction.
bool skips_prefix(const Instruction& branch, const Instruction& next) {
  return branch.flow == Flow::Branch && branch.end() == next.address && branch.target == next.address + 1;
}

void absorb_branch(const Instruction& branch, Instruction& next) {
  next.address = branch.address;
  next.size += branch.size;
  next.reads_flags = true;
  if (next.target_field != 0) next.target_field += branch.size;
  if (next.constant_field != 0) next.constant_field += branch.size;
}

}  // namespace

size_t X86Isa::decode(Bytes bytes, u64 address, std::vector<Instruction>& out) const {
  thread_local ShapeTrie shared_trie;
  ShapeTrie& trie = shared_trie;
  size_t offset = 0;
  while (offset < bytes.size()) {
    const Bytes rest = bytes.subspan(offset);
    const Shape* shape = trie.find(rest);
    if (shape == nullptr) break;
    const Instruction& known = shape->instruction;
    Instruction& instruction = out.emplace_back(known);
    instruction.address = address + offset;
    offset += known.size;
    // Which fields an instruction has is hard to predict, so both are read without a branch where possible.
    const u64 origin = shape->target_is_relative ? address + offset : 0;
    instruction.target = origin + read_field(rest, known.target_field, shape->target_size);
    instruction.constant = read_field(rest, known.constant_field, shape->constant_size);
    if (rest[0] == lock_prefix && out.size() >= 2 && skips_prefix(out.end()[-2], instruction)) {
      absorb_branch(out.end()[-2], instruction);
      out.erase(out.end() - 2);
    }
  }
  return offset;
}

Condition X86Isa::condition(Bytes bytes, const Instruction& branch, bool inverted) const {
  return (bytes[branch.target_field - 1] & 0x0f) ^ (inverted ? 1 : 0);
}

void X86Isa::guess_addresses(Bytes bytes, u64 address, absl::FunctionRef<void(u64)> visit) const {
  constexpr u8 lea = 0x8d;
  for (size_t i = 0; i + 4 <= bytes.size(); ++i) {
    const i32 field = load<i32>(&bytes[i]);
    const bool is_relative = i >= 2 && bytes[i - 2] == lea && (bytes[i - 1] & 0xc7) == 0x05;
    if (is_relative) visit(address + i + 4 + field);
  }
}

}  // namespace temper
