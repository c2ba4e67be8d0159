#include "symbolize/elf_symbols.h"

#include <absl/container/flat_hash_map.h>

namespace temper::symbolize {
namespace {

using Section = ElfImage::Section;

// A symbol table section with its strings.
class SymbolSection {
 public:
  SymbolSection(const ElfImage& image, const Section& section) : data_(elf_getdata(section.handle, nullptr)) {
    if (section.header.sh_link >= image.sections().size()) return;
    const std::string_view names = as_text(image.sections()[section.header.sh_link].contents());
    names_ = names.substr(0, names.rfind('\0') + 1);
  }

  bool read(size_t index, GElf_Sym& symbol) const { return gelf_getsym(data_, index, &symbol) != nullptr; }
  size_t most_symbols() const { return data_ != nullptr ? data_->d_size / sizeof(Elf32_Sym) : 0; }
  // Null if it has none.
  const char* name_of(const GElf_Sym& symbol) const {
    return symbol.st_name != 0 && symbol.st_name < names_.size() ? &names_[symbol.st_name] : nullptr;
  }

 private:
  Elf_Data* data_;
  std::string_view names_;
};

bool names_code(const GElf_Sym& symbol, const char* name) {
  switch (GELF_ST_TYPE(symbol.st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
    case STT_OBJECT:
      return true;
    case STT_NOTYPE: {
      const int visibility = GELF_ST_VISIBILITY(symbol.st_other);
      const bool is_arm_mapping_symbol = name[0] == '$';
      return visibility != STV_HIDDEN && visibility != STV_INTERNAL && !is_arm_mapping_symbol &&
             !std::string_view(name).starts_with(".L");
    }
    default:
      return false;
  }
}

void add_symbols(const ElfImage& image, const Section* section, SymbolTable& table) {
  if (section == nullptr) return;
  const SymbolSection symbols(image, *section);
  const u64 thumb_bit = image.machine() == EM_ARM ? 1 : 0;
  table.reserve_more(symbols.most_symbols());
  GElf_Sym symbol;
  for (size_t i = 1; symbols.read(i, symbol); ++i) {
    if (symbol.st_shndx >= SHN_LORESERVE || symbol.st_shndx >= image.sections().size()) continue;
    const Section& home = image.sections()[symbol.st_shndx];
    if (!home.is_code() || (image.is_relocatable() && home.name != ".text")) continue;
    const char* name = symbols.name_of(symbol);
    if (name == nullptr || !names_code(symbol, name)) continue;
    const u64 start = symbol.st_value & ~thumb_bit;
    table.add({.start = start,
               .end = symbol.st_size != 0 ? start + symbol.st_size : home.end(),
               .name = name,
               .binding = static_cast<u8>(GELF_ST_BIND(symbol.st_info)),
               .sized = symbol.st_size != 0,
               .typed = GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE});
  }
}

// A PLT stub's place, and the GOT slot that it jumps through. Linkers differ in the order and the size of
// stubs, so reading the jump is surer than counting.
struct Stub {
  u64 start;
  u64 slot;
};

void find_x86_stubs(const ElfImage& image, const Section& plt, std::vector<Stub>& stubs) {
  constexpr std::string_view endbr = "\xf3\x0f\x1e";
  const Section* got = image.section(".got.plt") ? image.section(".got.plt") : image.section(".got");
  const Bytes code = plt.contents();
  for (size_t start = 0; start + 8 <= code.size(); start += 8) {
    size_t jump = start + (as_text(code.subspan(start)).starts_with(endbr) ? 4 : 0);
    if (code[jump] == 0xf2) ++jump;  // bnd
    if (jump + 6 > code.size() || code[jump] != 0xff) continue;
    const i64 displacement = load<i32>(&code[jump + 2]);
    const u64 address = plt.header.sh_addr + start;
    if (code[jump + 1] == 0x25 && image.machine() == EM_X86_64) {
      stubs.push_back({address, plt.header.sh_addr + jump + 6 + displacement});
    } else if (code[jump + 1] == 0x25) {
      stubs.push_back({address, static_cast<u32>(displacement)});
    } else if (code[jump + 1] == 0xa3 && got != nullptr) {  // through %ebx
      stubs.push_back({address, got->header.sh_addr + displacement});
    }
  }
}

void find_aarch64_stubs(const Section& plt, std::vector<Stub>& stubs) {
  constexpr u32 bti_c = 0xd503245f;
  const Bytes code = plt.contents();
  for (size_t at = 0; at + 8 <= code.size(); at += 4) {
    const u32 adrp_x16 = load<u32>(&code[at]);
    const u32 ldr_x17 = load<u32>(&code[at + 4]);
    if ((adrp_x16 & 0x9f00001f) != 0x90000010 || (ldr_x17 & 0xffc003ff) != 0xf9400211) continue;
    const i64 pages = (static_cast<i32>(adrp_x16 << 8) >> 13) * i64{4} + (adrp_x16 >> 29 & 3);
    const u64 address = plt.header.sh_addr + at;
    const bool has_bti = at >= 4 && load<u32>(&code[at - 4]) == bti_c;
    stubs.push_back({address - (has_bti ? 4 : 0),
                     (address & ~u64{0xfff}) + pages * 4096 + u64{ldr_x17 >> 10 & 0xfff} * 8});
  }
}

bool read_relocation(Elf_Data* data, u32 section_type, size_t index, GElf_Rela& relocation) {
  if (section_type == SHT_RELA) return gelf_getrela(data, index, &relocation) != nullptr;
  GElf_Rel plain;
  if (gelf_getrel(data, index, &plain) == nullptr) return false;
  relocation = {plain.r_offset, plain.r_info, 0};
  return true;
}

// Fills in the name that the dynamic linker resolves for each slot that is a key of `names`.
void name_slots(const ElfImage& image, const SymbolTable& known,
                absl::flat_hash_map<u64, const char*>& names) {
  for (const Section& section : image.sections()) {
    const GElf_Shdr& header = section.header;
    const bool is_relocations = header.sh_type == SHT_RELA || header.sh_type == SHT_REL;
    if (!is_relocations || (header.sh_flags & SHF_ALLOC) == 0) continue;
    if (header.sh_link >= image.sections().size()) continue;
    const SymbolSection symbols(image, image.sections()[header.sh_link]);
    Elf_Data* data = elf_getdata(section.handle, nullptr);
    GElf_Rela relocation;
    for (size_t i = 0; read_relocation(data, header.sh_type, i, relocation); ++i) {
      const auto slot = names.find(relocation.r_offset);
      if (slot == names.end()) continue;
      GElf_Sym symbol;
      if (GELF_R_SYM(relocation.r_info) == 0) {  // an ifunc of this file, named after its resolver
        if (const auto resolver = known.find(relocation.r_addend)) slot->second = resolver->name;
      } else if (symbols.read(GELF_R_SYM(relocation.r_info), symbol)) {
        slot->second = symbols.name_of(symbol);
      }
    }
  }
}

bool is_plt(const Section& section) {
  return section.is_code() && (section.name.starts_with(".plt") || section.name == ".iplt");
}

void add_plt_symbols(const ElfImage& image, SymbolTable& table) {
  std::vector<Symbol> added;
  std::vector<Stub> stubs;
  std::vector<u64> ends;
  for (const Section& plt : image.sections()) {
    if (!is_plt(plt)) continue;
    if (image.machine() == EM_X86_64 || image.machine() == EM_386) find_x86_stubs(image, plt, stubs);
    if (image.machine() == EM_AARCH64) find_aarch64_stubs(plt, stubs);
    ends.resize(stubs.size(), plt.end());
    const char* name = table.keep(std::string(plt.name));
    added.push_back({.start = plt.header.sh_addr, .end = plt.end(), .name = name, .sized = false});
  }
  absl::flat_hash_map<u64, const char*> names;
  for (const Stub& stub : stubs) names[stub.slot] = nullptr;
  if (!names.empty()) name_slots(image, table, names);
  for (size_t i = 0; i < stubs.size(); ++i) {
    const char* target = names[stubs[i].slot];
    if (target == nullptr) continue;
    const char* name = table.keep(std::string(target) + "@plt");
    added.push_back({.start = stubs[i].start, .end = ends[i], .name = name, .sized = false});
  }
  for (const Symbol& symbol : added) table.add(symbol);
  table.sort();
}

}  // namespace

SymbolTable read_symbols(const ElfImage& binary, const ElfImage* debug) {
  SymbolTable table;
  const ElfImage& fullest = debug != nullptr && binary.section(".symtab") == nullptr ? *debug : binary;
  add_symbols(fullest, fullest.section(".symtab"), table);
  add_symbols(binary, binary.section(".dynsym"), table);
  table.sort();
  add_plt_symbols(binary, table);
  return table;
}

}  // namespace temper::symbolize
