#pragma once

#include <map>
#include <memory>

#include "base/output_file.h"
#include "rewrite/header_room.h"

namespace temper {

struct NewSection {
  std::string name;
  u64 flags;  // besides SHF_ALLOC; a writable section starts as zeros and takes no room in the file
  u64 size;
  u64 alignment;
  u64 distance = 0;  // at the least, from the start of the section before it
  u64 address = 0;
  u16 index = 0;
};

// The input with further sections after its last segment. Its own sections stay where they are, but for
// HeaderRoom's and the link-time relocations, which no longer fit the code and are dropped.
class OutputElf {
 public:
  // `sections` are read-only, then executable, then writable; one is a new .eh_frame_hdr. Empty ones are left
  // out.
  OutputElf(const Program& program, std::vector<NewSection> sections);

  const NewSection& section(size_t position) const { return added_[position]; }
  // The bytes at an address, old or new. Threads may write different ones at once.
  u8* at(u64 address) const;
  u8* at_input_offset(u64 offset) const { return image_.get() + room_.lowered_by + offset; }
  void set_entry_point(u64 address) { entry_point_ = address; }

  // Fits a symbol of the input to the new section table.
  void renumber(Elf64_Sym& symbol) const;
  // For a section that is not loaded.
  void replace(const Section& section, ByteBuffer contents, u32 info);
  void add_unloaded(std::string name, ByteBuffer contents);

  void write(const std::string& path);

 private:
  struct Unloaded {
    ByteBuffer contents;
    u32 info = 0;
    std::string name;  // empty if the input has the section
  };

  struct Free {
    void operator()(u8* bytes) const { std::free(bytes); }
  };

  void place_sections();
  void number_sections();
  void copy_input();
  u64 offset_of(u64 address) const;
  u64 new_address(u64 address) const {
    return room_.moves(address) ? address - room_.moved_start + moved_to_ : address;
  }
  void move_displaced_sections();
  void renew_build_id();
  void update_old_header(std::vector<Elf64_Phdr> segments);
  std::vector<Elf64_Phdr> program_headers() const;
  u32 add_section_name(std::string_view name);
  std::vector<Elf64_Shdr> section_headers();
  u64 write_unloaded_sections(const OutputFile& file, std::span<Elf64_Shdr> headers) const;

  const ElfFile& elf_;
  const u64 page_size_;
  std::vector<NewSection> added_;
  HeaderRoom room_;
  u64 moved_to_ = 0;
  u64 entry_point_;
  u64 input_size_ = 0;  // up to the end of the last segment
  std::vector<Elf64_Phdr> new_segments_;
  std::vector<u16> new_index_;  // of each input section; 0 if it is dropped
  u16 old_header_index_ = 0;
  u16 section_count_ = 0;
  std::unique_ptr<u8, Free> image_;  // the file up to the end of the last new segment
  u64 image_size_ = 0;
  // By new index: the sections that are not loaded and differ from the input's.
  std::map<u16, Unloaded> unloaded_;
};

}  // namespace temper
