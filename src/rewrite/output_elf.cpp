#include "rewrite/output_elf.h"

#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "binary/relocations.h"

namespace temper {
namespace {

constexpr u64 file_page = 0x1000;
constexpr u64 huge_page = 0x200000;
constexpr u64 slice_size = 4 * huge_page;
constexpr u64 moved_alignment = 64;
constexpr std::string_view unwind_index_name = ".eh_frame_hdr";

size_t count_added_headers(const ElfFile& elf, std::span<const NewSection> sections) {
  std::set<u64> segments;
  for (const NewSection& section : sections) {
    if (section.size != 0) segments.insert(section.flags);
  }
  return segments.size() + (elf.find_segment(PT_GNU_EH_FRAME) == nullptr ? 1 : 0);
}

// perf finds symbols by file offset, and gives those in .bss the offsets that they would have. New code
// starts after them, unless that would waste much space.
u64 first_unclaimed_offset(const ElfFile& elf) {
  u64 claimed = 0;
  u64 used = 0;
  for (const Elf64_Phdr& segment : elf.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    claimed = std::max(claimed, segment.p_offset + segment.p_memsz);
    used = std::max(used, segment.p_offset + segment.p_filesz);
  }
  return claimed - used <= 4 * file_page + used / 4 ? claimed : used;
}

bool is_address_tag(i64 tag) {
  constexpr auto tags = std::to_array<i64>({DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERNEED,
                                            DT_VERDEF, DT_RELA, DT_RELR, DT_JMPREL});
  return std::ranges::find(tags, tag) != tags.end();
}

template <typename T>
Bytes bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const u8*>(values.data()), values.size() * sizeof(T)};
}

void for_each_slice(u64 size, absl::FunctionRef<void(u64, u64)> visit) {
  parallel_for(align_up(size, slice_size) / slice_size,
               [&](size_t i) { visit(i * slice_size, std::min(slice_size, size - i * slice_size)); });
}

}  // namespace

OutputElf::OutputElf(const Program& program, std::vector<NewSection> sections)
    : elf_(program.elf()),
      page_size_(program.isa().conventions().page_size),
      added_(std::move(sections)),
      room_(make_header_room(program, count_added_headers(elf_, added_))),
      entry_point_(elf_.header().e_entry) {
  for (const Elf64_Phdr& segment : elf_.segments()) {
    if (segment.p_filesz != 0) input_size_ = std::max(input_size_, segment.p_offset + segment.p_filesz);
  }
  for (const Section& section : elf_.sections()) {
    if (section.is_loaded() && !elf_.contents(section).empty()) {
      input_size_ = std::max(input_size_, section.sh_offset + section.sh_size);
    }
  }
  place_sections();
  number_sections();
  copy_input();
}

void OutputElf::place_sections() {
  u64 address = elf_.image_end();
  image_size_ = room_.lowered_by + input_size_;
  const auto place = [&](u64 flags, u64 size, u64 alignment) {
    const u32 permissions =
        PF_R | ((flags & SHF_EXECINSTR) != 0 ? PF_X : 0) | ((flags & SHF_WRITE) != 0 ? PF_W : 0);
    if (new_segments_.empty() || new_segments_.back().p_flags != permissions) {
      if ((flags & SHF_EXECINSTR) != 0) {
        image_size_ = std::max(image_size_, room_.lowered_by + first_unclaimed_offset(elf_));
      }
      // No page of the file is shared between code and data.
      const u64 offset = align_up(image_size_, (flags & SHF_WRITE) != 0 ? page_size_ : file_page);
      address = align_up(address, std::max(page_size_, alignment)) + offset % page_size_;
      new_segments_.push_back({PT_LOAD, permissions, offset, address, address, 0, 0, page_size_});
    }
    Elf64_Phdr& segment = new_segments_.back();
    address = align_up(address, alignment) + size;
    segment.p_memsz = address - segment.p_vaddr;
    segment.p_filesz = (flags & SHF_WRITE) != 0 ? 0 : segment.p_memsz;
    image_size_ = segment.p_offset + segment.p_filesz;
    return address - size;
  };
  u64 previous_start = 0;
  const auto place_all = [&](bool read_only) {
    for (NewSection& section : added_) {
      if (section.size == 0 || (section.flags == 0) != read_only) continue;
      address = std::max(address, previous_start + section.distance);
      previous_start = section.address = place(section.flags, section.size, section.alignment);
    }
  };
  place_all(true);
  // At the very start of a segment, .interp would make llvm-strip forget the segment's alignment.
  if (room_.moved_end != 0) {
    const u64 skew = room_.moved_start % moved_alignment;
    moved_to_ = place(0, skew + room_.moved_end - room_.moved_start, moved_alignment) + skew;
  }
  place_all(false);
}

// Loaded sections come first and in address order, as linkers have them.
void OutputElf::number_sections() {
  const std::span<const Section> sections = elf_.sections();
  if (sections.size() + added_.size() + 2 >= SHN_LORESERVE) throw Malformed("there are too many sections");
  new_index_.resize(sections.size());
  section_count_ = 1;
  const auto number = [&](const auto& is_next) {
    for (size_t i = 1; i < sections.size(); ++i) {
      if (is_next(sections[i])) new_index_[i] = section_count_++;
    }
  };
  const auto number_added = [&](bool read_only) {
    for (NewSection& section : added_) {
      if (section.size != 0 && (section.flags == 0) == read_only) section.index = section_count_++;
    }
  };
  if (room_.lowered_by != 0) old_header_index_ = section_count_++;
  number([&](const Section& section) { return section.is_loaded() && !room_.moves(section.sh_addr); });
  number_added(true);
  number([&](const Section& section) { return section.is_loaded() && room_.moves(section.sh_addr); });
  number_added(false);
  number([&](const Section& section) { return !section.is_loaded() && !is_link_time_relocations(section); });
}

void OutputElf::copy_input() {
  const u64 alignment = image_size_ >= huge_page ? huge_page : file_page;
  image_.reset(static_cast<u8*>(std::aligned_alloc(alignment, align_up(image_size_, alignment))));
  if (image_ == nullptr) throw std::bad_alloc();
  madvise(image_.get(), image_size_, MADV_HUGEPAGE);
  std::memset(image_.get(), 0, room_.lowered_by);
  for_each_slice(input_size_, [&](u64 offset, u64 size) {
    std::memcpy(at_input_offset(offset), elf_.file().bytes().data() + offset, size);
  });
  for_each_slice(image_size_ - room_.lowered_by - input_size_,
                 [&](u64 offset, u64 size) { std::memset(at_input_offset(input_size_ + offset), 0, size); });
}

u64 OutputElf::offset_of(u64 address) const {
  if (address < elf_.image_end()) return room_.lowered_by + elf_.offset_of(elf_.bytes_from(address).data());
  const auto segment = std::prev(std::ranges::upper_bound(new_segments_, address, {}, &Elf64_Phdr::p_vaddr));
  return segment->p_offset + (address - segment->p_vaddr);
}

u8* OutputElf::at(u64 address) const { return image_.get() + offset_of(address); }

void OutputElf::renumber(Elf64_Sym& symbol) const {
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= new_index_.size()) return;
  const Section& section = elf_.sections()[symbol.st_shndx];
  // __ehdr_start is given the first section, though it lies before it.
  if (section.is_loaded() && room_.moves(section.sh_addr)) symbol.st_value = new_address(symbol.st_value);
  symbol.st_shndx = new_index_[symbol.st_shndx] == 0 ? SHN_ABS : new_index_[symbol.st_shndx];
}

void OutputElf::replace(const Section& section, ByteBuffer contents, u32 info) {
  unloaded_[new_index_[&section - elf_.sections().data()]] = {std::move(contents), info};
}

void OutputElf::add_unloaded(std::string name, ByteBuffer contents) {
  unloaded_[section_count_++] = {std::move(contents), 0, std::move(name)};
}

// Caches of symbols and debug data must not take the output for the input.
void OutputElf::renew_build_id() {
  const Bytes old_id = elf_.build_id();
  if (old_id.empty() || elf_.offset_of(old_id.data()) + old_id.size() > input_size_) return;
  const u8* added = at_input_offset(input_size_);
  XXH128_hash_t hash = XXH3_128bits_withSeed(added, image_.get() + image_size_ - added,
                                             XXH3_64bits(old_id.data(), old_id.size()));
  u8* id = at_input_offset(elf_.offset_of(old_id.data()));
  for (size_t done = 0; done < old_id.size(); done += sizeof hash, hash = XXH3_128bits(&hash, sizeof hash)) {
    std::memcpy(id + done, &hash, std::min(sizeof hash, old_id.size() - done));
  }
}

void OutputElf::move_displaced_sections() {
  if (room_.moved_end == 0) return;
  std::memcpy(at(moved_to_), at(room_.moved_start), room_.moved_end - room_.moved_start);
  for (const Elf64_Dyn& entry : elf_.dynamic_entries()) {
    if (is_address_tag(entry.d_tag)) {
      store(at_input_offset(elf_.offset_of(&entry.d_un)), new_address(entry.d_un.d_ptr));
    }
  }
}

std::vector<Elf64_Phdr> OutputElf::program_headers() const {
  std::vector<Elf64_Phdr> headers(elf_.segments().begin(), elf_.segments().end());
  if (elf_.find_segment(PT_GNU_EH_FRAME) == nullptr) {
    headers.push_back({.p_type = PT_GNU_EH_FRAME, .p_flags = PF_R, .p_align = 4});
  }
  const u64 table_size = (headers.size() + new_segments_.size()) * sizeof(Elf64_Phdr);
  const NewSection& unwind_index = *std::ranges::find(added_, unwind_index_name, &NewSection::name);
  const auto set = [](Elf64_Phdr& header, u64 offset, u64 address, u64 size) {
    header = {header.p_type, header.p_flags, offset, address, address, size, size, header.p_align};
  };
  size_t after_last_load = 0;
  for (Elf64_Phdr& header : headers) {
    if (header.p_type == PT_GNU_EH_FRAME) {
      set(header, offset_of(unwind_index.address), unwind_index.address, unwind_index.size);
    } else if (header.p_type == PT_PHDR) {
      set(header, sizeof(Elf64_Ehdr), elf_.image_start() - room_.lowered_by + sizeof(Elf64_Ehdr), table_size);
    } else if (header.p_type != PT_LOAD && room_.moves(header.p_vaddr)) {
      set(header, offset_of(new_address(header.p_vaddr)), new_address(header.p_vaddr), header.p_filesz);
    } else if (header.p_type == PT_LOAD && after_last_load == 0) {
      for (u64* start : {&header.p_vaddr, &header.p_paddr}) *start -= room_.lowered_by;
      for (u64* size : {&header.p_filesz, &header.p_memsz}) *size += room_.lowered_by;
    } else if (header.p_type != PT_GNU_STACK) {
      header.p_offset += room_.lowered_by;
    }
    if (header.p_type != PT_LOAD) continue;
    after_last_load = &header - headers.data() + 1;
    if (header.p_align > 1 && room_.lowered_by % header.p_align != 0) header.p_align = page_size_;
  }
  headers.insert(headers.begin() + after_last_load, new_segments_.begin(), new_segments_.end());
  return headers;
}

u32 OutputElf::add_section_name(std::string_view name) {
  const auto [entry, is_new] = unloaded_.try_emplace(new_index_[elf_.header().e_shstrndx]);
  ByteBuffer& names = entry->second.contents;
  if (is_new) names.append(elf_.contents(elf_.sections()[elf_.header().e_shstrndx]));
  names.c_string(name);
  return names.size() - name.size() - 1;
}

// Those that are not loaded keep the input's offset and size for now.
std::vector<Elf64_Shdr> OutputElf::section_headers() {
  std::vector<Elf64_Shdr> headers(section_count_);
  const auto add = [&](const NewSection& section, u64 offset) {
    headers[section.index] = {
        .sh_name = add_section_name(section.name),
        .sh_type = (section.flags & SHF_WRITE) != 0 ? u32{SHT_NOBITS} : u32{SHT_PROGBITS},
        .sh_flags = SHF_ALLOC | section.flags,
        .sh_addr = section.address,
        .sh_offset = offset,
        .sh_size = section.size,
        .sh_addralign = std::min(section.alignment, file_page)};
  };
  if (old_header_index_ != 0) {
    const u64 table_size = program_headers().size() * sizeof(Elf64_Phdr);
    const u64 size = table_size + sizeof(Elf64_Ehdr) + elf_.segments().size_bytes();
    add({".temper.old_header", 0, size, 8, 0, elf_.image_start() - table_size, old_header_index_},
        room_.lowered_by - table_size);
  }
  for (const NewSection& section : added_) {
    if (section.size != 0) add(section, offset_of(section.address));
  }
  for (const auto& [index, section] : unloaded_) {
    if (section.name.empty()) continue;
    headers[index] = {.sh_name = add_section_name(section.name), .sh_type = SHT_PROGBITS, .sh_addralign = 8};
  }
  const std::span<const Section> sections = elf_.sections();
  const auto renumbered = [&](u32 index) { return index < new_index_.size() ? new_index_[index] : index; };
  for (size_t i = 1; i < sections.size(); ++i) {
    if (new_index_[i] == 0) continue;
    Elf64_Shdr& header = headers[new_index_[i]] = sections[i];
    header.sh_link = renumbered(header.sh_link);
    if (header.sh_type == SHT_RELA || (header.sh_flags & SHF_INFO_LINK) != 0) {
      header.sh_info = renumbered(header.sh_info);
    }
    if (sections[i].name == unwind_index_name) header.sh_name = add_section_name(".temper.old_eh_frame_hdr");
    if (!sections[i].is_loaded()) continue;
    header.sh_offset = room_.moves(header.sh_addr) ? offset_of(new_address(header.sh_addr))
                                                   : header.sh_offset + room_.lowered_by;
    header.sh_addr = new_address(header.sh_addr);
  }
  return headers;
}

// Returns where they end.
u64 OutputElf::write_unloaded_sections(const OutputFile& file, std::span<Elf64_Shdr> headers) const {
  u64 offset = image_size_;
  for (size_t index = 1; index < headers.size(); ++index) {
    Elf64_Shdr& header = headers[index];
    if ((header.sh_flags & SHF_ALLOC) != 0) continue;
    Bytes contents = elf_.contents({header, ""});
    if (const auto found = unloaded_.find(index); found != unloaded_.end()) {
      contents = found->second.contents.bytes();
      header.sh_size = contents.size();
      header.sh_info = found->second.info;
    }
    header.sh_offset = align_up(offset, std::clamp<u64>(header.sh_addralign, 1, file_page));
    file.write_at(header.sh_offset, contents);
    offset = header.sh_offset + contents.size();
  }
  return offset;
}

// A static glibc 2.36 finds its segments through __ehdr_start, the old header, and so would miss the new
// unwind index. That header gets a table just below it, whose first segment still starts with it.
void OutputElf::update_old_header(std::vector<Elf64_Phdr> segments) {
  *std::ranges::find(segments, u32{PT_LOAD}, &Elf64_Phdr::p_type) = *elf_.find_segment(PT_LOAD);
  const Bytes table = bytes_of(segments);
  Elf64_Ehdr header = elf_.header();
  header.e_phoff = -table.size();
  header.e_phnum = segments.size();
  store(std::ranges::copy(table, at_input_offset(0) - table.size()).out, header);
}

void OutputElf::write(const std::string& path) {
  renew_build_id();
  move_displaced_sections();
  OutputFile file(path, elf_.file().permissions() | 0600);
  std::vector<Elf64_Shdr> section_table = section_headers();
  const u64 offset = write_unloaded_sections(file, section_table);
  const std::vector<Elf64_Phdr> segment_headers = program_headers();
  if (room_.lowered_by != 0) update_old_header(segment_headers);
  Elf64_Ehdr header = elf_.header();
  header.e_entry = entry_point_;
  header.e_phnum = segment_headers.size();
  header.e_shoff = align_up(offset, alignof(Elf64_Shdr));
  header.e_shnum = section_count_;
  header.e_shstrndx = new_index_[header.e_shstrndx];
  store(image_.get(), header);
  std::ranges::copy(bytes_of(segment_headers), image_.get() + sizeof header);
  file.write_at(0, {image_.get(), image_size_});
  file.write_at(header.e_shoff, bytes_of(section_table));
  file.commit();
}

}  // namespace temper
