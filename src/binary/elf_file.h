#pragma once

#include <elf.h>

#include <optional>
#include <vector>

#include "base/cursor.h"
#include "base/mapped_file.h"

namespace temper {

// What to tell the user about an ELF file whose contents are Malformed.
inline constexpr std::string_view damaged_elf_remedy = "the file is damaged: copy or build it again";

struct Section : Elf64_Shdr {
  std::string_view name;

  bool is_loaded() const { return (sh_flags & SHF_ALLOC) != 0; }
  bool is_code() const { return is_loaded() && (sh_flags & SHF_EXECINSTR) != 0 && sh_type == SHT_PROGBITS; }
  u64 end() const { return sh_addr + sh_size; }
  bool contains(u64 address) const { return address - sh_addr < sh_size; }
};

struct SymbolTable {
  std::span<const Elf64_Sym> entries;
  Bytes strings;

  std::string_view name(const Elf64_Sym& symbol) const;
};

// A 64-bit little-endian executable or shared library. Construction checks that every segment and section
// lies within the file, and throws Error; the accessors that parse further throw Malformed.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  const MappedFile& file() const { return file_; }
  const std::string& path() const { return file_.path(); }
  const Elf64_Ehdr& header() const { return header_; }
  std::span<const Elf64_Phdr> segments() const { return segments_; }
  std::span<const Section> sections() const { return sections_; }

  bool is_position_independent() const { return header_.e_type == ET_DYN; }
  bool is_shared_library() const;
  // The addresses that the loadable segments span.
  u64 image_start() const { return image_start_; }
  u64 image_end() const { return image_end_; }

  // Each gives the first match, or null.
  const Elf64_Phdr* find_segment(u32 type) const;
  const Section* find_section(std::string_view name) const;
  const Section* find_section(u32 type) const;
  const Section* section_at(u64 address) const;

  Bytes contents(const Section& section) const;
  template <typename Entry>
  std::span<const Entry> entries(const Section& section) const {
    const Bytes bytes = contents(section);
    return Cursor(bytes, "a section's table").array<Entry>(bytes.size() / sizeof(Entry));
  }

  // From `address` to the end of its segment's bytes in the file; empty if the file has none there.
  Bytes bytes_from(u64 address) const;
  // `inside` points into the mapped file.
  u64 offset_of(const void* inside) const { return static_cast<const u8*>(inside) - file_.bytes().data(); }
  bool is_code(u64 address) const;
  // Whether the program cannot change the byte at `address` once it is relocated.
  bool is_read_only(u64 address) const;

  // `type` is SHT_SYMTAB or SHT_DYNSYM. The table is empty if the file has none.
  SymbolTable symbols(u32 type) const;
  SymbolTable symbols_of(const Section& relocations) const;
  std::span<const Elf64_Dyn> dynamic_entries() const;
  std::optional<u64> dynamic_value(i64 tag) const;
  Bytes build_id() const;
  // The four-byte value of a GNU property; 0 if the file does not have it.
  u32 property(u32 type) const;

 private:
  void read_header();
  void read_segments();
  void read_sections();
  const Section& linked_section(const Section& section) const;

  MappedFile file_;
  Elf64_Ehdr header_{};
  std::span<const Elf64_Phdr> segments_;
  std::vector<Section> sections_;
  std::vector<std::pair<u64, u64>> code_ranges_;
  u64 image_start_ = ~u64{0};
  u64 image_end_ = 0;
};

}  // namespace temper
