#pragma once

#include "isa/isa.h"
#include "program/functions.h"
#include "program/references.h"

namespace temper {

struct CodeScan {
  std::vector<FoundReferences> batches;
  std::vector<Annotation> annotations;  // by address
  bool uses_counter_base = false;
};

// Decodes all code once, in parallel. Gives the references that leave their function, and records in
// `functions` what each one's own instructions show.
CodeScan scan_code(const ElfFile& elf, const Isa& isa, Functions& functions);

}  // namespace temper
