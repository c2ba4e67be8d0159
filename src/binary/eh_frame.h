#pragma once

#include <vector>

#include "binary/elf_file.h"

// .eh_frame tells the unwinder how to leave each function. A frame description entry (FDE) covers one range
// of code, and refers to a common information entry (CIE) for what many functions share.
namespace temper {

struct Cie {
  u64 code_alignment = 1;
  i64 data_alignment = 1;
  u64 return_register = 0;
  u8 address_encoding = 0;
  std::optional<u8> exception_table_encoding;
  u64 personality = 0;
  bool personality_is_indirect = false;
  bool has_augmentation_data = false;
  // The augmentation letters that carry no data, such as S for a signal frame.
  std::string marks;
  Bytes instructions;
};

struct Fde {
  u64 entry_address;
  u64 start;
  u64 size;
  u64 exception_table;  // 0 if there is none
  u32 cie;
  Bytes instructions;
};

struct EhFrame {
  std::vector<Cie> cies;
  std::vector<Fde> fdes;  // by start, without the empty ones
};

// Parses a section whose first byte is at `address`.
EhFrame read_eh_frame(Bytes section, u64 address);
EhFrame read_eh_frame(const ElfFile& elf);

}  // namespace temper
