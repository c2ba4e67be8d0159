#include "binary/relocations.h"

#include "base/error.h"

namespace temper {
namespace {

using Visit = absl::FunctionRef<void(const Relocation&)>;

RelocationKind x86_64_kind(u32 type) {
  using enum RelocationKind;
  switch (type) {
    case R_X86_64_RELATIVE:
      return LoadBias;
    case R_X86_64_IRELATIVE:
      return Resolver;
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
      return SymbolSlot;
    case R_X86_64_TLSDESC:
      return TlsDescriptor;
    case R_X86_64_64:
      return Absolute64;
    case R_X86_64_32:
    case R_X86_64_32S:
      return Absolute32;
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_X86_64_PC64:
      return Relative;
    default:
      return Other;
  }
}

RelocationKind aarch64_kind(u32 type) {
  using enum RelocationKind;
  constexpr u32 signed_relative = 0x411;  // R_AARCH64_AUTH_RELATIVE: a pointer that the loader signs
  // Each of these holds 16 bits of an absolute address.
  if (type >= R_AARCH64_MOVW_UABS_G0 && type <= R_AARCH64_MOVW_SABS_G2) return Absolute32;
  switch (type) {
    case R_AARCH64_RELATIVE:
      return LoadBias;
    case R_AARCH64_IRELATIVE:
      return Resolver;
    case R_AARCH64_GLOB_DAT:
    case R_AARCH64_JUMP_SLOT:
      return SymbolSlot;
    case R_AARCH64_TLSDESC:
      return TlsDescriptor;
    case R_AARCH64_ABS64:
    case signed_relative:
      return Absolute64;
    case R_AARCH64_ABS32:
      return Absolute32;
    case R_AARCH64_PREL32:
    case R_AARCH64_PREL64:
      return Relative;
    default:
      return Other;
  }
}

// An even word is a place. An odd one is a bitmap of the 63 slots that follow those already covered.
void visit_packed(const ElfFile& elf, const Section& section, Visit visit) {
  const auto visit_place = [&](u64 place) {
    const u64 value = Cursor(elf.bytes_from(place), "a packed relocation's slot").read<u64>();
    visit({RelocationKind::LoadBias, place, value, nullptr, nullptr});
  };
  u64 next = 0;
  for (const u64 word : elf.entries<u64>(section)) {
    if (word % 2 == 0) {
      visit_place(word);
      next = word + sizeof(u64);
      continue;
    }
    for (unsigned bit = 1; bit < 64; ++bit, next += sizeof(u64)) {
      if ((word >> bit) % 2 != 0) visit_place(next);
    }
  }
}

}  // namespace

RelocationKind relocation_kind(u16 machine, u32 type) {
  if (machine == EM_AARCH64) return aarch64_kind(type);
  return machine == EM_X86_64 ? x86_64_kind(type) : RelocationKind::Other;
}

void for_each_relocation(const ElfFile& elf, const Section& section, Visit visit) {
  if (section.sh_type == SHT_RELR) return visit_packed(elf, section, visit);
  const SymbolTable symbols = elf.symbols_of(section);
  for (const Elf64_Rela& entry : elf.entries<Elf64_Rela>(section)) {
    const u32 index = ELF64_R_SYM(entry.r_info);
    if (index != 0 && index >= symbols.entries.size()) throw Malformed("a relocation names no symbol");
    const Elf64_Sym* symbol = index == 0 ? nullptr : &symbols.entries[index];
    visit({relocation_kind(elf.header().e_machine, ELF64_R_TYPE(entry.r_info)), entry.r_offset,
           (symbol == nullptr ? 0 : symbol->st_value) + entry.r_addend, symbol, &entry});
  }
}

}  // namespace temper
