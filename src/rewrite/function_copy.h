#pragma once

#include "rewrite/probes.h"

namespace temper {

// A function's new code and all that goes with it, ready to be placed anywhere.
struct FunctionCopy {
  // The first two are the Fragments.
  enum ChunkId : u8 { HotCode, ColdCode, Tables, HotExceptions, ColdExceptions, ChunkCount };

  // A place in the old code that has a counterpart here.
  struct Entry {
    u64 original;
    Location direct;   // for jumps and calls from other copies
    Location exposed;  // for everyone else
    u64 patch = 0;     // where in the old code a jump to `exposed` goes; 0 for nowhere
  };

  FunctionId function = no_id;
  // A Label target in their fixups is a Location, in the form of `pack`.
  std::array<Chunk, ChunkCount> chunks;
  absl::InlinedVector<Entry, 1> entries;  // the function's own comes first
  u32 cie = 0;
  std::array<ByteBuffer, 2> unwind_instructions;
  u32 counter_count = 0;

  static u64 pack(Location location) { return u64{location.chunk} << 32 | location.offset; }
  static Location unpack(u64 value) { return {static_cast<u32>(value >> 32), static_cast<u32>(value)}; }
};

// `probes` is null unless the copy is to count.
FunctionCopy copy_function(const Program& program, const Graph& graph, const Arrangement& arrangement,
                           const Probes* probes);

}  // namespace temper
