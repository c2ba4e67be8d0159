#include "symbolize/symbol_table.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>
#include <tuple>

namespace temper::symbolize {
namespace {

// How many symbols may lie inside a function without hiding the rest of it.
constexpr size_t most_nested_symbols = 64;

auto merit_of_kind(const Symbol& symbol) {
  return std::tuple(symbol.end > symbol.start, symbol.typed, symbol.binding != STB_WEAK,
                    symbol.binding == STB_GLOBAL);
}

auto merit_of_name(const Symbol& symbol) {
  const std::string name = demangle(symbol.name);
  return std::pair(-static_cast<i64>(std::min(name.find_first_not_of('_'), name.size())), name.size());
}

bool is_better(const Symbol& a, const Symbol& b) {
  if (merit_of_kind(a) != merit_of_kind(b)) return merit_of_kind(a) > merit_of_kind(b);
  return std::strcmp(a.name, b.name) != 0 && merit_of_name(a) > merit_of_name(b);
}

}  // namespace

void SymbolTable::sort() {
  const auto unsorted = std::ranges::is_sorted_until(symbols_, {}, &Symbol::start);
  std::ranges::stable_sort(unsorted, symbols_.end(), {}, &Symbol::start);
  std::ranges::inplace_merge(symbols_, unsorted, {}, &Symbol::start);
  for (size_t i = 0; i + 1 < symbols_.size(); ++i) {
    if (!symbols_[i].sized) symbols_[i].end = std::min(symbols_[i].end, symbols_[i + 1].start);
  }
}

Symbol SymbolTable::best_alias(size_t last) const {
  size_t first = last;
  while (first > 0 && symbols_[first - 1].start == symbols_[last].start) --first;
  Symbol best = symbols_[first];
  for (size_t i = first + 1; i <= last; ++i) {
    if (is_better(symbols_[i], best)) best = symbols_[i];
  }
  return best;
}

std::optional<Symbol> SymbolTable::find(u64 address) const {
  const auto beyond = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  auto after = beyond;
  for (size_t tried = 0; after != symbols_.begin() && tried < most_nested_symbols; ++tried) {
    const u64 start = after[-1].start;
    const size_t last = after - symbols_.begin() - 1;
    u64 end = 0;
    for (; after != symbols_.begin() && after[-1].start == start; --after) end = std::max(end, after[-1].end);
    if (address >= end) continue;
    Symbol best = best_alias(last);
    best.end = beyond != symbols_.end() ? std::min(end, beyond->start) : end;
    return best;
  }
  return std::nullopt;
}

std::optional<u64> SymbolTable::address_of(std::string_view name) const {
  for (const Symbol& symbol : symbols_) {
    if (symbol.name == name) return symbol.start;
  }
  return std::nullopt;
}

std::string demangle(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return std::string(symbol);
  const std::string mangled(symbol.substr(0, symbol.find('@')));
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? std::string(name.get()).append(symbol.substr(mangled.size())) : std::string(symbol);
}

}  // namespace temper::symbolize
