#pragma once

#include <elf.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper::symbolize {

struct Symbol {
  u64 start = 0;
  u64 end = 0;  // for a symbol that is not `sized`, the farthest that it may reach
  const char* name = "";
  u8 binding = STB_GLOBAL;
  bool sized = true;
  bool typed = true;  // false for an assembler's label
};

// Finds the symbol around an address. It follows perf, so that both give the same names and counts: a symbol
// with no size reaches to the next one, and among aliases the most public name is chosen.
class SymbolTable {
 public:
  // The name must outlive the table, or come from keep().
  void add(const Symbol& symbol) { symbols_.push_back(symbol); }
  void reserve_more(size_t count) { symbols_.reserve(symbols_.size() + count); }
  char* keep(std::string text) { return kept_.emplace_back(std::move(text)).data(); }
  // To be called between add() and find().
  void sort();

  bool empty() const { return symbols_.empty(); }
  u64 lowest_address() const { return symbols_.front().start; }
  // Every address from `address` to the result's `end` has the same answer.
  std::optional<Symbol> find(u64 address) const;
  std::optional<u64> address_of(std::string_view name) const;

 private:
  Symbol best_alias(size_t last) const;

  std::vector<Symbol> symbols_;
  std::deque<std::string> kept_;
};

// A C++ symbol as the source would spell it, keeping a suffix such as "@plt". Other names stay as they are.
std::string demangle(std::string_view symbol);

}  // namespace temper::symbolize
