#pragma once

#include <absl/functional/function_ref.h>

#include "binary/exception_table.h"
#include "isa/assembler.h"

namespace temper {

// The exception table of a fragment of `size` bytes. `pad_offset` tells where in the fragment a landing pad
// of the original is entered, or gives 0.
Chunk write_exception_table(const ExceptionTable& original, std::span<const Span> spans, u32 size,
                            absl::FunctionRef<u32(u64)> pad_offset);

}  // namespace temper
