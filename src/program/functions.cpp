#include "program/functions.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace temper {
namespace {

struct Claim {
  u64 address;
  u64 size;
  // Unwind entries come first at an address, then the symbol that names the function best.
  enum Source : u8 { UnwindEntry, GlobalSymbol, WeakSymbol, LocalSymbol, SizelessSymbol } source;
  u32 index;
};

std::vector<Claim> gather_claims(const EhFrame& frame, const SymbolTable& symbols) {
  std::vector<Claim> claims;
  claims.reserve(frame.fdes.size() + symbols.entries.size());
  for (u32 i = 0; i < frame.fdes.size(); ++i) {
    claims.push_back({frame.fdes[i].start, frame.fdes[i].size, Claim::UnwindEntry, i});
  }
  for (u32 i = 0; i < symbols.entries.size(); ++i) {
    const Elf64_Sym& symbol = symbols.entries[i];
    if (!is_function_symbol(symbol)) continue;
    const u8 binding = ELF64_ST_BIND(symbol.st_info);
    const Claim::Source source = binding == STB_LOCAL  ? Claim::LocalSymbol
                                 : binding == STB_WEAK ? Claim::WeakSymbol
                                                       : Claim::GlobalSymbol;
    claims.push_back(
        {symbol.st_value, symbol.st_size, symbol.st_size == 0 ? Claim::SizelessSymbol : source, i});
  }
  std::ranges::stable_sort(claims, {}, [](const Claim& c) { return std::pair(c.address, c.source); });
  return claims;
}

void absorb(Function& function, const Claim& claim, u64 end) {
  const bool at_start = claim.address == function.address;
  if (claim.source != Claim::UnwindEntry) {
    if (at_start && function.symbol == no_id) function.symbol = claim.index;
  } else if (at_start && function.fde == no_id) {
    function.fde = claim.index;
  } else {
    note_obstacle(function.obstacle, Obstacle::IrregularUnwindEntry);
  }
  function.size = std::max(function.end(), end) - function.address;
}

void check_unwind_entry(Function& function, const EhFrame& frame) {
  if (function.fde == no_id) return note_obstacle(function.obstacle, Obstacle::NoUnwindEntry);
  const Fde& fde = frame.fdes[function.fde];
  if (frame.cies[fde.cie].marks.find('S') != std::string::npos) {
    function.obstacle = Obstacle::SignalTrampoline;
  }
  if (fde.size != function.size) note_obstacle(function.obstacle, Obstacle::IrregularUnwindEntry);
}

}  // namespace

bool is_function_symbol(const Elf64_Sym& symbol) {
  const u8 type = ELF64_ST_TYPE(symbol.st_info);
  return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF;
}

bool is_plt(const Section& section) { return section.name.starts_with(".plt") || section.name == ".iplt"; }

Functions::Functions(const ElfFile& elf, const EhFrame& frame, const SymbolTable& symbols) {
  const std::vector<Claim> claims = gather_claims(frame, symbols);
  const Section* section = nullptr;
  for (size_t i = 0; i < claims.size(); ++i) {
    const Claim& claim = claims[i];
    if (section == nullptr || !section->contains(claim.address)) section = elf.section_at(claim.address);
    if (section == nullptr || !section->is_code() || is_plt(*section)) continue;
    if (list_.empty() || (claim.address >= list_.back().end() && claim.address != list_.back().address)) {
      list_.push_back({.address = claim.address});
    }
    const u64 room = section->end() - claim.address;
    absorb(list_.back(), claim, claim.address + std::min(claim.size, room));
    // A function that only sizeless symbols describe reaches to the next.
    const u64 next = i + 1 < claims.size() ? claims[i + 1].address : section->end();
    if (list_.back().size == 0) list_.back().size = std::min(next - claim.address, room);
  }
  for (Function& function : list_) check_unwind_entry(function, frame);
  build_index();
}

void Functions::build_index() {
  if (list_.empty()) return;
  const u64 first = list_.front().address;
  shift_ = std::bit_width((list_.back().end() - first) / (4 * list_.size()));
  for (FunctionId id = 0; id < list_.size(); ++id) {
    index_.resize(((list_[id].end() - 1 - first) >> shift_) + 1, id);
  }
}

FunctionId Functions::first_ending_after(u64 address) const {
  if (list_.empty() || address >= list_.back().end()) return no_id;
  if (address < list_.front().address) return 0;
  FunctionId id = index_[(address - list_.front().address) >> shift_];
  while (list_[id].end() <= address) ++id;
  return id;
}

FunctionId Functions::containing(u64 address) const {
  const FunctionId id = first_ending_after(address);
  return id != no_id && list_[id].contains(address) ? id : no_id;
}

FunctionId Functions::starting_at(u64 address) const {
  const FunctionId id = first_ending_after(address);
  return id != no_id && list_[id].address == address ? id : no_id;
}

FunctionId Functions::owner_of(u64 address) const {
  const FunctionId id = containing(address);
  return id != no_id && list_[id].parent != no_id ? list_[id].parent : id;
}

}  // namespace temper
