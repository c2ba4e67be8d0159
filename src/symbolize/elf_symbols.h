#pragma once

#include "symbolize/elf_image.h"
#include "symbolize/symbol_table.h"

namespace temper::symbolize {

// The code symbols of `binary` and of its separate debug file, which may be null, and a NAME@plt for each PLT
// stub. Of a relocatable file, such as a kernel module, only those of .text, by their offset in it.
SymbolTable read_symbols(const ElfImage& binary, const ElfImage* debug);

}  // namespace temper::symbolize
