#include "program/data_scan.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "binary/relocations.h"

namespace temper {
namespace {

using Kind = Reference::Kind;

template <size_t Count>
bool starts_with_any(std::string_view name, const std::array<std::string_view, Count>& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Elsewhere, a code address may stand for a place in the code, and not for a function.
bool holds_ordinary_data(const Section& section) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {".data", ".rodata", ".got", ".tdata", ".init_array", ".fini_array", ".preinit_array", "__libc_"});
  return starts_with_any(section.name, prefixes);
}

bool lists_patched_code(const Section& section) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"__patchable_function_entries", "__mcount_loc", "xray_instr_map", "__rseq_cs", "__jump_table"});
  return starts_with_any(section.name, prefixes);
}

bool is_unwind_data(const Section& section) {
  return section.name.starts_with(".eh_frame") || section.name.starts_with(".gcc_except_table");
}

// Arm's mapping symbols tell where data starts among code.
bool marks_data(std::string_view name) { return name == "$d" || name.starts_with("$d."); }

class DataScanner {
 public:
  DataScanner(const ElfFile& elf, Functions& functions) : elf_(elf), functions_(functions) {}

  DataScan scan() {
    scan_.addresses_are_known = elf_.is_position_independent();
    for (const Section& section : elf_.sections()) {
      if (is_dynamic_relocations(section)) scan_dynamic_relocations(section);
      if (is_link_time_relocations(section)) scan_link_time_relocations(section);
    }
    if (!elf_.is_position_independent()) scan_unrelocated_words();
    if (has_foreign_relocations()) scan_.addresses_are_known = false;
    scan_symbols();
    // The program is told its entry point, so that address stays.
    add(0, elf_.header().e_entry, Kind::Pointer, true);
    std::ranges::stable_sort(scan_.pointers, {}, &CodePointer::slot);
    return std::move(scan_);
  }

 private:
  void add(u64 from, u64 to, Kind kind, bool is_frozen = false) {
    if (elf_.is_code(to)) {
      scan_.found.to_code.push_back({from, to, kind, is_frozen});
    } else if (kind == Kind::Pointer) {
      scan_.found.to_data.push_back(to);
    }
  }

  void hold_in_place(FunctionId id) {
    if (id != no_id) note_obstacle(functions_[id].obstacle, Obstacle::PatchedAtRunTime);
  }

  void add_pointer(const Section& section, u64 slot, u64 value, const void* source) {
    add(slot, value, Kind::Pointer, !holds_ordinary_data(section));
    if (!elf_.is_code(value)) return;
    scan_.pointers.push_back({slot, value, elf_.offset_of(source)});
    // The no-ops of a patchable entry can start before the function.
    if (lists_patched_code(section)) hold_in_place(functions_.first_ending_after(value));
  }

  void scan_dynamic_relocations(const Section& table) {
    const SymbolTable symbols = elf_.symbols_of(table);
    const Section* section = nullptr;
    for_each_relocation(elf_, table, [&](const Relocation& relocation) {
      if (section == nullptr || !section->contains(relocation.place)) {
        section = elf_.section_at(relocation.place);
      }
      if (section == nullptr) return add(0, relocation.value, Kind::Possible);
      if (section->is_code()) hold_in_place(functions_.containing(relocation.place));
      if (relocation.kind == RelocationKind::LoadBias) {
        const void* source = elf_.bytes_from(relocation.place).data();
        if (relocation.entry != nullptr) source = &relocation.entry->r_addend;
        return add_pointer(*section, relocation.place, relocation.value, source);
      }
      scan_.imports[relocation.place] = relocation.symbol == nullptr ? "" : symbols.name(*relocation.symbol);
      scan_.has_tls_descriptors |= relocation.kind == RelocationKind::TlsDescriptor;
      if (relocation.kind == RelocationKind::Resolver) add(0, relocation.value, Kind::Call, true);
      if (relocation.kind == RelocationKind::Absolute64 && relocation.symbol == nullptr) {
        add(0, relocation.value, Kind::Possible);
      }
      // An offset from a symbol would follow the symbol into the copy.
      if (relocation.symbol != nullptr && relocation.value != relocation.symbol->st_value) {
        add(0, relocation.symbol->st_value, Kind::Possible);
        add(0, relocation.value, Kind::Pointer, true);
      }
    });
  }

  void scan_link_time_relocations(const Section& table) {
    if (table.sh_info >= elf_.sections().size()) return;
    const Section& section = elf_.sections()[table.sh_info];
    if (!section.is_loaded() || is_unwind_data(section)) return;
    // Position-independent code has no absolute addresses, and the code scan sees its relative ones.
    if (section.is_code() && elf_.is_position_independent()) return;
    scan_.addresses_are_known |= section.is_code();
    for_each_relocation(elf_, table, [&](const Relocation& relocation) {
      if (relocation.kind == RelocationKind::Absolute64 || relocation.kind == RelocationKind::Absolute32) {
        if (!elf_.is_position_independent()) note_absolute(section, relocation);
      } else if (!section.is_code() && relocation.symbol != nullptr) {
        // A jump table's entries have addends that include their own position, and land anywhere.
        const bool names_function = is_function_symbol(*relocation.symbol);
        const u64 value = names_function ? relocation.symbol->st_value : relocation.value;
        if (functions_.starting_at(value) != no_id) add(0, value, Kind::Possible);
        if (lists_patched_code(section)) hold_in_place(functions_.first_ending_after(value));
      }
    });
  }

  void note_absolute(const Section& section, const Relocation& relocation) {
    const Bytes bytes = elf_.bytes_from(relocation.place);
    if (section.is_code()) {
      if (elf_.is_code(relocation.value)) scan_.relocated_constants[relocation.place] = relocation.value;
    } else if (relocation.kind == RelocationKind::Absolute64 && bytes.size() >= sizeof(u64) &&
               load<u64>(bytes.data()) == relocation.value && !scan_.imports.contains(relocation.place)) {
      add_pointer(section, relocation.place, relocation.value, bytes.data());
    } else {
      add(0, relocation.value, Kind::Possible);
    }
  }

  // Catches what relocations leave out or get wrong. The linker fills the GOT without any.
  void scan_unrelocated_words() {
    absl::flat_hash_set<u64> known_slots;
    for (const CodePointer& pointer : scan_.pointers) known_slots.insert(pointer.slot);
    for (const Section& section : elf_.sections()) {
      const bool holds_words = section.sh_type == SHT_PROGBITS || holds_ordinary_data(section);
      if (!section.is_loaded() || section.is_code() || !holds_words || is_unwind_data(section)) continue;
      const Bytes bytes = elf_.contents(section);
      for (u64 offset = -section.sh_addr % sizeof(u64); offset + sizeof(u64) <= bytes.size(); offset += 8) {
        const u64 slot = section.sh_addr + offset;
        const u64 value = load<u64>(&bytes[offset]);
        if (!elf_.is_code(value) || known_slots.contains(slot) || scan_.imports.contains(slot)) continue;
        if (section.name == ".got" || lists_patched_code(section)) {
          add_pointer(section, slot, value, &bytes[offset]);
        } else {
          add(slot, value, Kind::Possible);
        }
      }
    }
  }

  bool has_foreign_relocations() const {
    constexpr u32 android_rela = 0x60000002;
    constexpr u32 android_relr = 0x6fffff00;
    constexpr u32 aarch64_signed_relr = 0x70000004;
    return elf_.find_section(u32{SHT_REL}) != nullptr || elf_.find_section(aarch64_signed_relr) != nullptr ||
           elf_.find_section(android_rela) != nullptr || elf_.find_section(android_relr) != nullptr;
  }

  void scan_symbols() {
    for (const Elf64_Sym& symbol : elf_.symbols(SHT_DYNSYM).entries) {
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_TLS) continue;
      add(0, symbol.st_value, Kind::Symbol, !is_function_symbol(symbol));
    }
    const SymbolTable symbols = elf_.symbols(SHT_SYMTAB);
    for (const Elf64_Sym& symbol : symbols.entries) {
      const u8 type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) continue;
      if (type == STT_OBJECT) add(0, symbol.st_value, Kind::Access);
      if (type == STT_NOTYPE && elf_.is_code(symbol.st_value) && marks_data(symbols.name(symbol))) {
        const FunctionId id = functions_.containing(symbol.st_value);
        if (id != no_id) functions_[id].obstacle = Obstacle::HoldsData;
      }
      // A bare label at an entry may mark the bound of a range.
      const bool is_label = type == STT_NOTYPE && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
      const bool is_further_entry =
          is_function_symbol(symbol) && functions_.starting_at(symbol.st_value) == no_id;
      if (is_label || is_further_entry) add(0, symbol.st_value, Kind::Symbol, true);
    }
    for (const Section& section : elf_.sections()) {
      if (!section.is_code()) continue;
      add(0, section.sh_addr, Kind::Possible);
      if (!section.name.starts_with('.')) hold_in_section(section);
    }
  }

  // The linker gives such a section __start_ and __stop_ symbols, so a program can tell whether it runs
  // there.
  void hold_in_section(const Section& section) {
    for (FunctionId id = functions_.first_ending_after(section.sh_addr);
         id < functions_.size() && section.contains(functions_[id].address); ++id) {
      note_obstacle(functions_[id].obstacle, Obstacle::ReadsOwnAddress);
    }
  }

  const ElfFile& elf_;
  Functions& functions_;
  DataScan scan_;
};

}  // namespace

DataScan scan_data(const ElfFile& elf, Functions& functions) { return DataScanner(elf, functions).scan(); }

}  // namespace temper
