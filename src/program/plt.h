#pragma once

#include <vector>

#include "isa/isa.h"
#include "program/data_scan.h"

namespace temper {

struct PltStub {
  u64 address;
  std::string_view name;  // empty for an ifunc

  bool never_returns() const;
};

// By address.
std::vector<PltStub> find_plt_stubs(const ElfFile& elf, const Isa& isa, const DataScan& data);

}  // namespace temper
