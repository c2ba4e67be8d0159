#pragma once

#include "program/graph.h"

namespace temper {

// The instructions of an unwind entry that gives each span the state that its origin has in `graph`.
ByteBuffer write_unwind_instructions(const Program& program, const Graph& graph, std::span<const Span> spans,
                                     u32 size);

// A common entry like `cie`, for the entries that write_fde makes.
Chunk write_cie(const Cie& cie);

struct NewFde {
  u64 entry_address;
  u64 cie_address;
  u64 start;
  u64 size;
  u64 exception_table;  // 0 for none
  Bytes instructions;
};

u32 fde_size(const Cie& cie, Bytes instructions);
// Writes fde_size bytes.
void write_fde(const Cie& cie, const NewFde& fde, u8* out);

// The same entries for .debug_frame. `cie_offset` is where in `out` the common entry starts.
void append_debug_cie(const Cie& cie, ByteBuffer& out);
void append_debug_fde(u32 cie_offset, u64 start, u64 size, Bytes instructions, ByteBuffer& out);

// What .eh_frame_hdr lists for each entry.
struct UnwindIndexRow {
  u64 start;
  u64 entry_address;
};

u64 unwind_index_size(size_t row_count);
// `rows` are by start.
void write_unwind_index(std::span<const UnwindIndexRow> rows, u64 address, u64 eh_frame_address, u8* out);

}  // namespace temper
