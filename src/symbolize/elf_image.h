#pragma once

#include <gelf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper::symbolize {

// Whether `path` can be opened without blocking or waking a device.
bool is_regular_file(const std::string& path);

// An ELF file of any class and machine, open in libelf. It holds no descriptor, since a recording can name
// thousands. libelf reads lazily and without locks, so only the members marked so are safe to share.
class ElfImage {
 public:
  struct Section {
    std::string_view name;
    GElf_Shdr header;
    Elf_Scn* handle;

    bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
    u64 end() const { return header.sh_addr + header.sh_size; }
    // Empty if it cannot be read.
    Bytes contents() const;
  };

  // Null unless `path` is a readable regular file in ELF format.
  static std::unique_ptr<ElfImage> open(const std::string& path);
  // The vDSO that the running kernel gave this process; null if there is none.
  static std::unique_ptr<ElfImage> own_vdso();

  Elf* handle() const { return elf_.get(); }
  Bytes bytes() const;
  // By index, from the null section on.
  const std::vector<Section>& sections() const { return sections_; }
  // Null if it is absent or has no contents.
  const Section* section(std::string_view name) const;
  bool has_debug_info() const;
  // Makes libdw take the section for absent.
  void hide_from_libdw(std::string_view name);

  // The rest is safe to call from several threads.
  const std::string& path() const { return path_; }
  // In lower-case hex; empty if it has none.
  const std::string& build_id() const { return build_id_; }
  u16 machine() const { return header_.e_machine; }
  bool is_relocatable() const { return header_.e_type == ET_REL; }
  // The link-time address of the code at a position in the file.
  std::optional<u64> address_at(u64 file_offset) const;

 private:
  struct End {
    void operator()(Elf* elf) const { elf_end(elf); }
  };

  static std::unique_ptr<ElfImage> read(std::string path, int descriptor);
  void read_headers();

  std::string path_;
  std::unique_ptr<Elf, End> elf_;
  GElf_Ehdr header_{};
  std::string build_id_;
  std::vector<Section> sections_;
  std::vector<GElf_Phdr> code_segments_;
};

}  // namespace temper::symbolize
