#pragma once

#include <absl/container/flat_hash_map.h>

#include "rewrite/function_copy.h"
#include "rewrite/output_elf.h"
#include "rewrite/reach.h"
#include "rewrite/runtime_image.h"

namespace temper {

// What instrumentation adds besides the copies.
struct CountingSupport {
  RuntimeImage runtime;
  u64 plan_size;      // read-only bytes, which the caller fills
  u64 first_counter;  // its offset in a slab
  u64 slab_size;
};

// Places copies of functions after the input's segments, and leads the old code and data to them.
class Linker {
 public:
  // The copies are placed in their order. `counting` is null unless they count. Throws CopiesAreFar.
  Linker(const Program& program, std::span<const FunctionCopy> copies, const CountingSupport* counting);

  OutputElf& output() { return output_; }
  u64 plan_address() const { return output_.section(Plan).address; }
  u64 runtime_address() const { return output_.section(Runtime).address; }
  // Where the copy is entered from code that is not a copy.
  u64 exposed_entry(size_t copy) const { return address_of(copy, copies_[copy].entries[0].exposed); }

  void link();

 private:
  enum SectionId : u8 { Tables, Exceptions, Unwind, UnwindIndex, Plan, HotText, ColdText, Runtime, Counters };

  struct Placement {
    std::array<u64, FunctionCopy::ChunkCount> chunks;  // offsets in their sections
    std::array<u64, 2> unwind_entries;
    u64 first_counter;
    u32 island;
  };

  SectionId section_of(u32 chunk) const;
  void request_veneers(const FunctionCopy& copy);
  std::vector<NewSection> place();
  u32 entry_alignment(const FunctionCopy& copy) const;
  u64 address_of(size_t copy, Location location) const;
  bool address_changes(FunctionId id) const;
  u64 resolve(size_t copy, Target target) const;
  u64 resolve_code(u64 address, Location FunctionCopy::Entry::*kind) const;
  u64 within_reach(size_t copy, Target target, u64 from) const;
  void write_veneer(Chunk& out, u64 target) const;
  void write_islands() const;
  void apply(const Fixup& fixup, u8* bytes, u64 address, u64 target) const;
  void write_chunk(size_t copy, const Chunk& chunk, u64 address) const;
  void write_copy(size_t index) const;
  void write_unwind_index() const;
  void redirect_old_code(std::span<const Reference> references) const;
  void write_patches(size_t copy) const;
  void redirect_pointers() const;
  void write_symbols();
  void write_debug_frame();

  const Program& program_;
  std::span<const FunctionCopy> copies_;
  const CountingSupport* counting_;
  std::vector<u32> copy_of_;  // for each function
  absl::flat_hash_map<u64, std::pair<u32, Location>> side_entries_;
  std::vector<Placement> placements_;
  std::map<u32, std::pair<u64, Chunk>> cies_;  // each with its offset
  // There is so much new code that a jump cannot cross it, so each cold fragment follows its hot one.
  const bool is_vast_;
  std::vector<Island> islands_{1};
  OutputElf output_;
};

}  // namespace temper
