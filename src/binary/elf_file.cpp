#include "binary/elf_file.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace temper {
namespace {

// Keeps the sum of any address and size far from overflow.
constexpr u64 address_limit = u64{1} << 56;

template <typename Range, typename Predicate>
auto* first_where(const Range& range, Predicate predicate) {
  const auto found = std::ranges::find_if(range, predicate);
  return found == range.end() ? nullptr : &*found;
}

void check_placement(u64 address, u64 size, u64 alignment) {
  if (address >= address_limit || size >= address_limit) throw Malformed("an address is outside user space");
  if (std::popcount(alignment) > 1 || alignment > (u64{1} << 30)) throw Malformed("an alignment is invalid");
}

}  // namespace

std::string_view SymbolTable::name(const Elf64_Sym& symbol) const {
  return Cursor(strings, "a symbol's name").seek(symbol.st_name).c_string();
}

ElfFile::ElfFile(const std::string& path) : file_(path) {
  reading(path, damaged_elf_remedy, [&] {
    read_header();
    read_segments();
    read_sections();
  });
}

void ElfFile::read_header() {
  if (!as_text(file_.bytes()).starts_with(ELFMAG)) {
    throw Error(path(), "not an ELF file", "name a native Linux program");
  }
  header_ = Cursor(file_.bytes(), "the ELF header").read<Elf64_Ehdr>();
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error(path(), "not a 64-bit little-endian ELF file", "use a 64-bit build");
  }
  if (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) {
    throw Error(path(), "not a linked program or library", "name the linker's output");
  }
  if (header_.e_phentsize != sizeof(Elf64_Phdr) ||
      (header_.e_shnum != 0 && header_.e_shentsize != sizeof(Elf64_Shdr))) {
    throw Malformed("the ELF header gives wrong table entry sizes");
  }
}

void ElfFile::read_segments() {
  segments_ = Cursor(file_.bytes(), "the program header table")
                  .seek(header_.e_phoff)
                  .array<Elf64_Phdr>(header_.e_phnum);
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_filesz != 0) {
      Cursor(file_.bytes(), "a segment").seek(segment.p_offset).skip(segment.p_filesz);
    }
    if (segment.p_type != PT_LOAD) continue;
    check_placement(segment.p_vaddr, segment.p_memsz, segment.p_align);
    if (segment.p_filesz > segment.p_memsz) throw Malformed("a segment is larger in the file than in memory");
    image_start_ = std::min(image_start_, segment.p_vaddr);
    image_end_ = std::max(image_end_, segment.p_vaddr + segment.p_memsz);
  }
  if (image_start_ >= image_end_) throw Malformed("there is no loadable segment");
}

void ElfFile::read_sections() {
  if (header_.e_shnum == 0) return;
  const auto headers =
      Cursor(file_.bytes(), "the section table").seek(header_.e_shoff).array<Elf64_Shdr>(header_.e_shnum);
  if (header_.e_shstrndx >= headers.size()) throw Malformed("the section names are missing");
  const Bytes names = contents({headers[header_.e_shstrndx], ""});
  for (const Elf64_Shdr& header : headers) {
    const Section section{header, Cursor(names, "a section's name").seek(header.sh_name).c_string()};
    check_placement(section.sh_addr, contents(section).size(), section.sh_addralign);
    if (section.is_code()) code_ranges_.emplace_back(section.sh_addr, section.sh_size);
    sections_.push_back(section);
  }
}

bool ElfFile::is_shared_library() const {
  if (!is_position_independent() || (dynamic_value(DT_FLAGS_1).value_or(0) & DF_1_PIE) != 0) return false;
  // The C library can be run, and so names an interpreter too.
  return find_segment(PT_INTERP) == nullptr || dynamic_value(DT_SONAME);
}

const Elf64_Phdr* ElfFile::find_segment(u32 type) const {
  return first_where(segments_, [&](const Elf64_Phdr& segment) { return segment.p_type == type; });
}

const Section* ElfFile::find_section(std::string_view name) const {
  return first_where(sections_, [&](const Section& section) { return section.name == name; });
}

const Section* ElfFile::find_section(u32 type) const {
  return first_where(sections_, [&](const Section& section) { return section.sh_type == type; });
}

const Section* ElfFile::section_at(u64 address) const {
  return first_where(sections_, [&](const Section& section) {
    return section.contains(address) && section.is_loaded() && section.sh_type != SHT_NOBITS;
  });
}

Bytes ElfFile::contents(const Section& section) const {
  if (section.sh_type == SHT_NOBITS || section.sh_size == 0) return {};
  return Cursor(file_.bytes(), "a section").seek(section.sh_offset).take(section.sh_size);
}

Bytes ElfFile::bytes_from(u64 address) const {
  for (const Elf64_Phdr& segment : segments_) {
    const u64 offset = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz) {
      return file_.bytes().subspan(segment.p_offset + offset, segment.p_filesz - offset);
    }
  }
  return {};
}

bool ElfFile::is_code(u64 address) const {
  return std::ranges::any_of(code_ranges_, [&](auto range) { return address - range.first < range.second; });
}

bool ElfFile::is_read_only(u64 address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    const bool protects =
        segment.p_type == PT_GNU_RELRO || (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0);
    return protects && address - segment.p_vaddr < segment.p_memsz;
  });
}

const Section& ElfFile::linked_section(const Section& section) const {
  if (section.sh_link >= sections_.size()) throw Malformed("a section links to one that does not exist");
  return sections_[section.sh_link];
}

SymbolTable ElfFile::symbols(u32 type) const {
  const Section* table = find_section(type);
  if (table == nullptr) return {};
  return {entries<Elf64_Sym>(*table), contents(linked_section(*table))};
}

SymbolTable ElfFile::symbols_of(const Section& relocations) const {
  return relocations.sh_link == 0 ? SymbolTable{} : symbols(linked_section(relocations).sh_type);
}

std::span<const Elf64_Dyn> ElfFile::dynamic_entries() const {
  const Elf64_Phdr* segment = find_segment(PT_DYNAMIC);
  if (segment == nullptr || segment->p_filesz == 0) return {};
  const auto all = Cursor(file_.bytes(), "the dynamic section")
                       .seek(segment->p_offset)
                       .array<Elf64_Dyn>(segment->p_filesz / sizeof(Elf64_Dyn));
  return {all.begin(), std::ranges::find(all, DT_NULL, &Elf64_Dyn::d_tag)};
}

std::optional<u64> ElfFile::dynamic_value(i64 tag) const {
  const auto* entry = first_where(dynamic_entries(), [&](const Elf64_Dyn& e) { return e.d_tag == tag; });
  return entry == nullptr ? std::nullopt : std::optional(entry->d_un.d_val);
}

Bytes ElfFile::build_id() const {
  const Section* section = find_section(".note.gnu.build-id");
  if (section == nullptr) return {};
  Cursor note(contents(*section), "the build id");
  const auto header = note.read<Elf64_Nhdr>();
  note.skip(align_up(header.n_namesz, 4));
  return note.take(header.n_descsz);
}

u32 ElfFile::property(u32 type) const {
  const Section* section = find_section(".note.gnu.property");
  if (section == nullptr) return 0;
  Cursor note(contents(*section), "the property note");
  const auto header = note.read<Elf64_Nhdr>();
  note.skip(align_up(header.n_namesz, 4));
  for (Cursor list(note.take(header.n_descsz), "the property note"); !list.at_end();) {
    const u32 found = list.read<u32>();
    const u32 size = list.read<u32>();
    if (found == type) return list.read<u32>();
    list.skip(align_up(size, sizeof(u64)));
  }
  return 0;
}

}  // namespace temper
