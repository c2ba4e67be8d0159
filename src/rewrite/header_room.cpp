#include "rewrite/header_room.h"

#include <algorithm>

#include "base/error.h"

namespace temper {
namespace {

// The kernel's usual vm.mmap_min_addr.
constexpr u64 lowest_mappable_address = 0x10000;

bool can_move(const ElfFile& elf, const Section& section) {
  if (section.sh_type == SHT_NOTE || section.name == ".interp") return true;
  constexpr auto tables = std::to_array<u32>({SHT_HASH, SHT_GNU_HASH, SHT_DYNSYM, SHT_STRTAB, SHT_GNU_versym,
                                              SHT_GNU_verneed, SHT_GNU_verdef, SHT_RELA, SHT_RELR});
  return elf.find_segment(PT_DYNAMIC) != nullptr &&
         std::ranges::find(tables, section.sh_type) != tables.end();
}

std::optional<HeaderRoom> move_sections(const Program& program, u64 table_end) {
  const ElfFile& elf = program.elf();
  HeaderRoom room{~u64{0}, table_end};
  // A segment of notes moves whole, and so does each section that it touches.
  for (u64 end = 0; end != room.moved_end;) {
    end = room.moved_end;
    for (const Section& section : elf.sections()) {
      if (!section.is_loaded() || section.sh_type == SHT_NOBITS || section.sh_addr >= end) continue;
      if (!can_move(elf, section)) return {};
      room.moved_start = std::min(room.moved_start, section.sh_addr);
      room.moved_end = std::max(room.moved_end, section.end());
    }
    for (const Elf64_Phdr& segment : elf.segments()) {
      if (segment.p_type == PT_NOTE && segment.p_vaddr < end) {
        room.moved_end = std::max(room.moved_end, segment.p_vaddr + segment.p_memsz);
      }
    }
  }
  if (elf.bytes_from(elf.image_start()).size() < room.moved_end - elf.image_start()) return {};
  if (room.moved_start >= room.moved_end) return HeaderRoom{};
  // Code that reads the old bytes goes on finding them, except for those under the table.
  if (program.next_referenced_data(room.moved_start - 1, table_end) < table_end) return {};
  return room;
}

}  // namespace

HeaderRoom make_header_room(const Program& program, size_t added_headers) {
  const ElfFile& elf = program.elf();
  const Elf64_Phdr& first = *elf.find_segment(PT_LOAD);
  const u64 table_size = (elf.segments().size() + added_headers) * sizeof(Elf64_Phdr);
  if (first.p_offset == 0 && first.p_vaddr == elf.image_start() &&
      elf.header().e_phoff == sizeof(Elf64_Ehdr)) {
    if (elf.find_segment(PT_DYNAMIC) != nullptr) {
      if (const auto room = move_sections(program, first.p_vaddr + sizeof(Elf64_Ehdr) + table_size)) {
        return *room;
      }
    }
    const u64 page_size = program.isa().conventions().page_size;
    for (const u64 unit : {std::max(first.p_align, page_size), page_size}) {
      // The old header gets a table too.
      const u64 step = align_up(sizeof(Elf64_Ehdr) + 2 * table_size, unit);
      if (!elf.is_position_independent() && first.p_vaddr >= lowest_mappable_address + step) {
        return {.lowered_by = step};
      }
    }
  }
  throw Error(elf.path(), "there is no room for more program headers",
              "link it with the default linker script");
}

}  // namespace temper
