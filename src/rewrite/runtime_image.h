#pragma once

#include "binary/eh_frame.h"
#include "runtime/layout.h"

namespace temper {

// The code that an instrumented program carries, as src/runtime builds it.
struct RuntimeImage {
  explicit RuntimeImage(u16 machine);

  // Its unwind entries, were it loaded at `address`.
  EhFrame eh_frame(u64 address) const;

  Bytes bytes;
  RuntimeSettings settings;
};

}  // namespace temper
