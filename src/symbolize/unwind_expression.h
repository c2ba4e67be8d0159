#pragma once

#include <elfutils/libdw.h>

#include <span>

#include "symbolize/frame_state.h"

namespace temper::symbolize {

// The value of a DWARF expression of the kind found in unwind tables: for PLT stubs, signal frames and
// realigned stacks. Nothing if it needs what the sample lacks, or an operation that such tables do not use.
std::optional<u64> evaluate(std::span<const Dwarf_Op> expression, const FrameRegisters& registers,
                            const StackCopy& stack, std::optional<u64> frame_address);

}  // namespace temper::symbolize
