#pragma once

#include <absl/functional/function_ref.h>

#include "binary/elf_file.h"

namespace temper {

// What a relocation does, whatever the instruction set calls it.
enum class RelocationKind : u8 {
  LoadBias,    // the slot gets the load address plus the addend
  Resolver,    // the slot gets what the ifunc resolver at the addend returns
  SymbolSlot,  // a GOT or PLT slot that the loader fills by name
  TlsDescriptor,
  Absolute64,
  Absolute32,
  Relative,  // the distance from the place to the value
  Other,
};

struct Relocation {
  RelocationKind kind;
  u64 place;
  u64 value;                // the symbol's value plus the addend
  const Elf64_Sym* symbol;  // null if there is none
  const Elf64_Rela* entry;  // null in a packed table, where the place holds the addend
};

RelocationKind relocation_kind(u16 machine, u32 type);

// Visits the entries of a SHT_RELA or SHT_RELR section.
void for_each_relocation(const ElfFile& elf, const Section& section,
                         absl::FunctionRef<void(const Relocation&)> visit);

// Whether `section` holds relocations that the linker has applied already, as --emit-relocs leaves them.
inline bool is_link_time_relocations(const Section& section) {
  return section.sh_type == SHT_RELA && !section.is_loaded();
}

inline bool is_dynamic_relocations(const Section& section) {
  return (section.sh_type == SHT_RELA || section.sh_type == SHT_RELR) && section.is_loaded();
}

}  // namespace temper
