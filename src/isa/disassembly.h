#pragma once

#include <string>

#include "base/bytes.h"

namespace temper {

// The instruction at the start of `bytes`, for people to read: in Intel's syntax for x86-64 and in Arm's for
// AArch64. Operands relative to the program counter are shown as addresses. Any thread may call it.
//
// AArch64 text comes from LLVM's library, which the first call loads. Without it there is one warning, and
// instructions read ".inst 0x...", as do those that LLVM does not know.
std::string disassemble(u16 machine, Bytes bytes, u64 address);

}  // namespace temper
