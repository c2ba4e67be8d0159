#include "binary/eh_frame.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>

#include "binary/encoded_pointer.h"

namespace temper {
namespace {

void read_augmentation(Cursor& entry, u64 origin, std::string_view letters, Cie& cie) {
  if (letters.empty()) return;
  if (letters[0] != 'z') entry.throw_malformed("has an unknown augmentation");
  cie.has_augmentation_data = true;
  const u64 size = entry.uleb();
  const u64 data_origin = origin + entry.position();
  Cursor data(entry.take(size), "an unwind entry");
  for (const char letter : letters.substr(1)) {
    if (letter == 'R') {
      cie.address_encoding = data.read<u8>();
    } else if (letter == 'L') {
      const u8 encoding = data.read<u8>();
      if (encoding != DW_EH_PE_omit) cie.exception_table_encoding = encoding;
    } else if (letter == 'P') {
      const u8 encoding = data.read<u8>();
      cie.personality = read_encoded_pointer(data, encoding, data_origin);
      cie.personality_is_indirect = (encoding & DW_EH_PE_indirect) != 0;
    } else {
      cie.marks += letter;
    }
  }
}

Cie read_cie(Cursor& entry, u64 origin) {
  Cie cie;
  const u8 version = entry.read<u8>();
  if (version != 1 && version != 3) entry.throw_malformed("has an unknown version");
  const std::string_view augmentation = entry.c_string();
  cie.code_alignment = entry.uleb();
  cie.data_alignment = entry.sleb();
  if (cie.code_alignment == 0 || cie.data_alignment == 0 || !fits_signed(cie.data_alignment, 8)) {
    entry.throw_malformed("has an invalid alignment factor");
  }
  cie.return_register = version == 1 ? entry.read<u8>() : entry.uleb();
  read_augmentation(entry, origin, augmentation, cie);
  cie.instructions = entry.take(entry.remaining());
  return cie;
}

Fde read_fde(Cursor& entry, u64 origin, const Cie& cie) {
  Fde fde{};
  fde.start = read_encoded_pointer(entry, cie.address_encoding, origin);
  fde.size = read_encoded_value(entry, cie.address_encoding);
  if (cie.has_augmentation_data) {
    const u64 size = entry.uleb();
    const u64 data_origin = origin + entry.position();
    Cursor data(entry.take(size), "an unwind entry");
    if (cie.exception_table_encoding) {
      fde.exception_table = read_encoded_pointer(data, *cie.exception_table_encoding, data_origin);
    }
  }
  fde.instructions = entry.take(entry.remaining());
  return fde;
}

}  // namespace

EhFrame read_eh_frame(Bytes section, u64 address) {
  EhFrame frame;
  absl::flat_hash_map<u64, u32> cie_at;
  Cursor cursor(section, "the unwind table");
  while (cursor.remaining() >= sizeof(u32)) {
    const u64 entry_address = address + cursor.position();
    const u32 length = cursor.read<u32>();
    // Linkers can leave an object's terminator in the middle of the section.
    if (length == 0) continue;
    const u64 origin = address + cursor.position();
    Cursor entry(cursor.take(length), "an unwind entry");
    const u32 distance_to_cie = entry.read<u32>();
    if (distance_to_cie == 0) {
      cie_at[entry_address] = frame.cies.size();
      frame.cies.push_back(read_cie(entry, origin));
      continue;
    }
    const auto cie = cie_at.find(origin - distance_to_cie);
    if (cie == cie_at.end()) entry.throw_malformed("refers to no common entry");
    Fde fde = read_fde(entry, origin, frame.cies[cie->second]);
    fde.entry_address = entry_address;
    fde.cie = cie->second;
    if (fde.size != 0 && fde.start != 0) frame.fdes.push_back(fde);
  }
  std::ranges::stable_sort(frame.fdes, {}, &Fde::start);
  return frame;
}

EhFrame read_eh_frame(const ElfFile& elf) {
  const Section* section = elf.find_section(".eh_frame");
  return section == nullptr ? EhFrame{} : read_eh_frame(elf.contents(*section), section->sh_addr);
}

}  // namespace temper
