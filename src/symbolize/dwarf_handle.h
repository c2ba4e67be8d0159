#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "symbolize/elf_image.h"

namespace temper::symbolize {

struct EndDwarf {
  void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
};

// libdw fills a handle's caches without locks, so each thread needs its own. Handles on one image share its
// sections, which the first one inflates: open them one at a time, and then use them together.
using DwarfHandle = std::unique_ptr<Dwarf, EndDwarf>;

// Null if the image has no DWARF.
inline DwarfHandle open_dwarf(ElfImage& image) {
  // libdw would inflate the first five, which are large and say nothing of lines. It would also open the path
  // in the last, which could be a pipe.
  for (const char* unwanted : {".debug_loc", ".debug_loclists", ".debug_macro", ".debug_pubnames",
                               ".debug_pubtypes", ".gnu_debugaltlink"}) {
    image.hide_from_libdw(unwanted);
  }
  return DwarfHandle(dwarf_begin_elf(image.handle(), DWARF_C_READ, nullptr));
}

}  // namespace temper::symbolize
