#include "isa/isa.h"

#include <elf.h>

#include "isa/aarch64/aarch64.h"
#include "isa/x86_64/x86_64.h"

namespace temper {

const Isa* Isa::for_machine(u16 machine) {
  static const X86Isa x86_64;
  static const AArch64Isa aarch64;
  if (machine == EM_AARCH64) return &aarch64;
  return machine == EM_X86_64 ? &x86_64 : nullptr;
}

}  // namespace temper
