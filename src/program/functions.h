#pragma once

#include <vector>

#include "binary/eh_frame.h"
#include "program/obstacle.h"

namespace temper {

using FunctionId = u32;
inline constexpr u32 no_id = ~u32{0};

// One unbroken range of code. A compiler's `.cold` fragment is a Function whose `parent` is set; it is a
// part of the parent's graph and has none of its own.
struct Function {
  u64 address = 0;
  u32 size = 0;
  u32 padding_after = 0;
  u32 fde = no_id;
  u32 symbol = no_id;
  FunctionId parent = no_id;
  FunctionId next_part = no_id;
  Obstacle obstacle = Obstacle::None;
  bool is_called = false;
  bool is_address_taken = false;
  // Not everything that takes the address is known, so it cannot change.
  bool keeps_address = false;
  bool may_return = false;
  // It can end in a jump to unknown code, which then returns to the caller.
  bool may_return_from_elsewhere = false;
  // Against the ABI, it passes or receives condition flags across a call.
  bool shares_flags = false;

  u64 end() const { return address + size; }
  bool contains(u64 place) const { return place - address < size; }
};

bool is_function_symbol(const Elf64_Sym& symbol);
bool is_plt(const Section& section);

// The functions that unwind entries and symbols describe, by address and without overlaps.
class Functions {
 public:
  Functions(const ElfFile& elf, const EhFrame& frame, const SymbolTable& symbols);

  size_t size() const { return list_.size(); }
  Function& operator[](FunctionId id) { return list_[id]; }
  const Function& operator[](FunctionId id) const { return list_[id]; }

  // Each gives no_id if there is none.
  FunctionId containing(u64 address) const;
  FunctionId starting_at(u64 address) const;
  FunctionId first_ending_after(u64 address) const;
  // The function in whose graph the address lies.
  FunctionId owner_of(u64 address) const;

 private:
  void build_index();

  std::vector<Function> list_;
  // For each stretch of 2^shift_ bytes from the first function on, the first function that ends in or after
  // it.
  std::vector<FunctionId> index_;
  unsigned shift_ = 0;
};

}  // namespace temper
