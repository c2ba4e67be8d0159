#pragma once

#include <absl/container/flat_hash_map.h>

#include "program/functions.h"
#include "program/references.h"

namespace temper {

// A slot in data that holds a code address once the program is loaded.
struct CodePointer {
  u64 slot;
  u64 value;
  u64 file_offset;  // of the eight bytes that give the value: the slot, or its relocation's addend
};

struct DataScan {
  FoundReferences found;
  std::vector<CodePointer> pointers;  // by slot
  // Slots that the loader fills by name; the name is empty for an ifunc.
  absl::flat_hash_map<u64, std::string_view> imports;
  // The code addresses that link-time relocations say instructions hold as immediates, by field.
  absl::flat_hash_map<u64, u64> relocated_constants;
  // Whether relocations tell every absolute address from a number that looks like one.
  bool addresses_are_known = false;
  bool has_tls_descriptors = false;
};

// Finds the code addresses in relocations, data, symbols and headers.
DataScan scan_data(const ElfFile& elf, Functions& functions);

}  // namespace temper
