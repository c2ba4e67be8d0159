#pragma once

#include "base/cursor.h"

namespace temper {

// Reads a number in the DW_EH_PE_* format that the low four bits of `encoding` name.
u64 read_encoded_value(Cursor& cursor, u8 encoding);

// Reads an absolute or PC-relative pointer; `origin` is the address of the cursor's first byte. Null stays
// null, and an indirect pointer is not followed.
u64 read_encoded_pointer(Cursor& cursor, u8 encoding, u64 origin);

}  // namespace temper
