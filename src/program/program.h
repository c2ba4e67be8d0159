#pragma once

#include <string>

#include "binary/unwind_rows.h"
#include "program/plt.h"

namespace temper {

// What is known about the whole of a file's code. Graphs are made from it one function at a time.
class Program {
 public:
  // Throws Error for a file that is damaged or for another processor.
  explicit Program(const std::string& path);

  const ElfFile& elf() const { return elf_; }
  const Isa& isa() const { return isa_; }
  const EhFrame& eh_frame() const { return eh_frame_; }
  const Functions& functions() const { return functions_; }
  // The full symbol table, or the dynamic one if the file is stripped.
  const SymbolTable& symbols() const { return symbols_; }
  const DataScan& data() const { return data_; }
  std::span<const PltStub> plt_stubs() const { return plt_stubs_; }
  bool uses_counter_base() const { return uses_counter_base_; }

  bool demands_landing_markers() const { return demands_landing_markers_; }

  // Whether a jump from anywhere in the code reaches new code at `address`, or there is no other kind of
  // jump.
  bool is_within_jump_reach(u64 address) const;
  // Whether copies will be out of a jump's reach, which fewer functions can bear.
  bool copies_are_far() const { return copies_are_far_; }
  void expect_far_copies() { copies_are_far_ = true; }

  // Empty if the function has no symbol.
  std::string_view symbol_name(FunctionId id) const;
  // The symbol's name, or else the address.
  std::string display_name(FunctionId id) const;
  // Tells this build from any other, and survives stripping.
  u64 code_hash() const;
  FrameAddress entry_frame() const;

  const PltStub* plt_stub_at(u64 address) const;
  bool call_may_return(u64 target) const;
  Instruction instruction_at(u64 address) const;
  // The bytes of an instruction in a graph. A linker may have moved them to a veneer.
  Bytes code_at(u64 address) const;
  std::span<const Annotation> annotations_in(u64 start, u64 end) const;

  // The instructions that name the start of a function and may be changed, in batches.
  std::span<const std::vector<Reference>> entry_references() const { return entry_references_; }
  // The references to [start, end), but for those to the start of a function that is not a cold part.
  // Branches within one part of a function are left out.
  std::span<const Reference> references_into(u64 start, u64 end) const;
  // The first address in data after `address`, and before `limit`, that anything refers to; or `limit`.
  u64 next_referenced_data(u64 address, u64 limit) const;
  // The code address in an eight-byte slot once the program is loaded; 0 if there is none.
  u64 code_pointer_at(u64 slot) const;

 private:
  void analyze();
  void forget_erratum_veneers(std::span<FoundReferences> batches) const;
  void confirm_constants(std::span<FoundReferences> batches);
  void note_uses(const FoundReferences& found, std::vector<Reference>& jumps);
  void sort_out(std::vector<Reference> references);
  void note_entry_reference(const Reference& reference);
  void note_inner_reference(const Reference& reference);
  void spread_along_jumps(std::span<const Reference> jumps);

  ElfFile elf_;
  const Isa& isa_;
  EhFrame eh_frame_;
  SymbolTable symbols_;
  Functions functions_;
  DataScan data_;
  std::vector<PltStub> plt_stubs_;
  std::vector<Annotation> annotations_;
  bool has_erratum_veneers_ = false;
  std::vector<std::vector<Reference>> entry_references_;
  std::vector<Reference> inner_references_;  // by target
  std::vector<bool> referenced_data_;        // from the image's start
  bool uses_counter_base_ = false;
  bool demands_landing_markers_ = false;
  bool copies_are_far_ = false;
};

}  // namespace temper
