#include "program/program.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "program/code_scan.h"
#include "program/cold_parts.h"

namespace temper {
namespace {

using Kind = Reference::Kind;

// New code reaches the old with 32-bit distances.
constexpr u64 largest_image = u64{1} << 31;
constexpr size_t longest_instruction = 15;

const Isa& isa_of(const ElfFile& elf) {
  const Isa* isa = Isa::for_machine(elf.header().e_machine);
  if (isa == nullptr) {
    throw Error(
        elf.path(),
        fmt::format("built for a processor that is not supported (ELF machine {})", elf.header().e_machine),
        "use an x86-64 or AArch64 build");
  }
  if (elf.sections().empty()) {
    throw Error(elf.path(), "it has no section table", "use the file as linked, or unpack it");
  }
  if (elf.image_end() - elf.image_start() >= largest_image) {
    throw Error(elf.path(), "its segments span 2 GiB or more", "allocate large arrays at run time");
  }
  return *isa;
}

SymbolTable best_symbols(const ElfFile& elf) {
  const SymbolTable full = elf.symbols(SHT_SYMTAB);
  const SymbolTable chosen = full.entries.empty() ? elf.symbols(SHT_DYNSYM) : full;
  // Checked here once, so that no later look-up can fail.
  for (const Elf64_Sym& symbol : chosen.entries) {
    if (symbol.st_name >= chosen.strings.size() || chosen.strings.back() != 0) chosen.name(symbol);
  }
  return chosen;
}

// Sets `property` on every function that jumps to one that has it.
void spread(Functions& functions, std::span<const std::pair<FunctionId, FunctionId>> sources_by_target,
            bool Function::*property) {
  std::vector<FunctionId> pending;
  for (FunctionId id = 0; id < functions.size(); ++id) {
    if (functions[id].*property) pending.push_back(id);
  }
  while (!pending.empty()) {
    const FunctionId target = pending.back();
    pending.pop_back();
    auto link = std::ranges::lower_bound(sources_by_target, std::pair(target, FunctionId{0}));
    for (; link != sources_by_target.end() && link->first == target; ++link) {
      if (!std::exchange(functions[link->second].*property, true)) pending.push_back(link->second);
    }
  }
}

}  // namespace

Program::Program(const std::string& path) try
    : elf_(path),
      isa_(isa_of(elf_)),
      eh_frame_(read_eh_frame(elf_)),
      symbols_(best_symbols(elf_)),
      functions_(elf_, eh_frame_, symbols_) {
  analyze();
} catch (const Malformed& malformed) {
  throw Error(path, malformed.what(), damaged_elf_remedy);
}

void Program::analyze() {
  const u32 marker_property = isa_.conventions().marker_property;
  demands_landing_markers_ = marker_property != 0 && elf_.property(marker_property) % 2 != 0;
  data_ = scan_data(elf_, functions_);
  CodeScan code = scan_code(elf_, isa_, functions_);
  uses_counter_base_ = code.uses_counter_base;
  annotations_ = std::move(code.annotations);
  has_erratum_veneers_ =
      std::ranges::count(annotations_, Annotation::Kind::ErratumVeneer, &Annotation::kind) != 0;
  if (has_erratum_veneers_) forget_erratum_veneers(code.batches);
  plt_stubs_ = find_plt_stubs(elf_, isa_, data_);
  code.batches.push_back(std::move(data_.found));
  confirm_constants(code.batches);

  parallel_for(code.batches.size(), [&](size_t batch) {
    for (Reference& reference : code.batches[batch].to_code) {
      reference.entry = functions_.starting_at(reference.to);
    }
  });
  referenced_data_.resize(elf_.image_end() - elf_.image_start());
  std::vector<Reference> jumps;
  for (const FoundReferences& found : code.batches) note_uses(found, jumps);
  join_cold_parts(*this, functions_, jumps);
  spread_along_jumps(jumps);
  for (FoundReferences& found : code.batches) sort_out(std::move(found.to_code));
  std::ranges::stable_sort(inner_references_, {}, &Reference::to);
  for (FunctionId id = 0; id < functions_.size(); ++id) {
    functions_[id].keeps_address |= !data_.addresses_are_known;
  }
}

// A graph has the veneer's instruction in its old place, so the jumps there and back are not references.
void Program::forget_erratum_veneers(std::span<FoundReferences> batches) const {
  const u32 size = isa_.conventions().shortest_instruction;
  const auto leads_to_veneer = [&](u64 jump, u64 veneer) {
    return std::ranges::any_of(annotations_in(jump, jump + 1), [&](const Annotation& annotation) {
      return annotation.kind == Annotation::Kind::ErratumVeneer && annotation.value == veneer;
    });
  };
  parallel_for(batches.size(), [&](size_t batch) {
    std::erase_if(batches[batch].to_code, [&](const Reference& jump) {
      return jump.kind == Kind::Jump &&
             (leads_to_veneer(jump.from, jump.to) || leads_to_veneer(jump.to - size, jump.from - size));
    });
  });
}

// An immediate is an address only where the code and a relocation agree that it is.
void Program::confirm_constants(std::span<FoundReferences> batches) {
  if (elf_.is_position_independent()) return;
  auto unconfirmed = std::move(data_.relocated_constants);
  for (FoundReferences& found : batches) {
    for (Reference& reference : found.to_code) {
      if (reference.kind != Kind::Constant) continue;
      const auto relocated = unconfirmed.find(reference.from + instruction_at(reference.from).constant_field);
      if (relocated != unconfirmed.end() && relocated->second == reference.to) {
        unconfirmed.erase(relocated);
      } else {
        reference.kind = Kind::Possible;
      }
    }
  }
  std::vector<Reference>& extra = batches.back().to_code;
  const size_t known = extra.size();
  for (const auto& [field, value] : unconfirmed) extra.push_back({field, value, Kind::Constant, true});
  std::ranges::sort(std::span(extra).subspan(known), {}, &Reference::from);
}

void Program::note_uses(const FoundReferences& found, std::vector<Reference>& jumps) {
  for (const u64 address : found.to_data) {
    if (address - elf_.image_start() < referenced_data_.size()) {
      referenced_data_[address - elf_.image_start()] = true;
    }
  }
  for (const Reference& reference : found.to_code) {
    if (reference.kind == Kind::Jump || reference.kind == Kind::Branch) jumps.push_back(reference);
    if (reference.entry != no_id) note_entry_reference(reference);
  }
}

void Program::sort_out(std::vector<Reference> references) {
  std::erase_if(references, [&](const Reference& reference) {
    if (reference.entry == no_id || functions_[reference.entry].parent != no_id) {
      note_inner_reference(reference);
      return true;
    }
    const bool is_instruction =
        reference.is_transfer() || reference.kind == Kind::Address || reference.kind == Kind::Constant;
    return !is_instruction || reference.is_frozen;
  });
  entry_references_.push_back(std::move(references));
}

void Program::note_entry_reference(const Reference& reference) {
  Function& function = functions_[reference.entry];
  if (reference.is_transfer()) {
    function.is_called |= reference.kind == Kind::Call;
    const FunctionId caller = function.shares_flags ? functions_.containing(reference.from) : no_id;
    if (caller != no_id) functions_[caller].shares_flags = true;
    return;
  }
  if (reference.kind == Kind::Access) note_obstacle(function.obstacle, Obstacle::HoldsData);
  function.is_address_taken |= reference.kind != Kind::Possible;
  // A function can take its own address as the base for a distance.
  function.keeps_address |=
      reference.is_frozen || reference.kind == Kind::Possible || function.contains(reference.from);
}

void Program::note_inner_reference(const Reference& reference) {
  const FunctionId id = functions_.first_ending_after(reference.to);
  const bool is_in_function = id != no_id && functions_[id].contains(reference.to);
  // The many calls to PLT stubs cannot get in the way of a patch.
  if (!is_in_function && plt_stub_at(reference.to) != nullptr) return;
  inner_references_.push_back(reference);
  if (!is_in_function) return;
  if (reference.kind == Kind::Access) note_obstacle(functions_[id].obstacle, Obstacle::HoldsData);
  // Every compact table has a base in its function. The graph checks that the address is no more than that.
  if (isa_.conventions().has_compact_tables && functions_[id].contains(reference.from)) return;
  functions_[id].keeps_address |= reference.kind == Kind::Address || reference.kind == Kind::Constant;
}

void Program::spread_along_jumps(std::span<const Reference> jumps) {
  std::vector<std::pair<FunctionId, FunctionId>> sources_by_target;
  for (const Reference& jump : jumps) {
    const FunctionId from = functions_.containing(jump.from);
    const FunctionId to = jump.entry != no_id ? jump.entry : functions_.containing(jump.to);
    if (from == no_id) continue;
    if (to != no_id) {
      sources_by_target.emplace_back(to, from);
    } else if (call_may_return(jump.to)) {
      functions_[from].may_return = functions_[from].may_return_from_elsewhere = true;
    }
  }
  std::ranges::sort(sources_by_target);
  spread(functions_, sources_by_target, &Function::may_return);
  spread(functions_, sources_by_target, &Function::may_return_from_elsewhere);
}

std::string_view Program::symbol_name(FunctionId id) const {
  return functions_[id].symbol == no_id ? "" : symbols_.name(symbols_.entries[functions_[id].symbol]);
}

std::string Program::display_name(FunctionId id) const {
  const std::string_view name = symbol_name(id);
  return name.empty() ? fmt::format("{:#x}", functions_[id].address) : std::string(name);
}

u64 Program::code_hash() const {
  u64 hash = 0;
  for (const Section& section : elf_.sections()) {
    if (!section.is_code()) continue;
    const Bytes bytes = elf_.contents(section);
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash + section.sh_addr);
  }
  return hash;
}

bool Program::is_within_jump_reach(u64 address) const {
  const Conventions& conventions = isa_.conventions();
  return conventions.veneer_size == 0 || std::ranges::none_of(elf_.sections(), [&](const Section& section) {
           return section.is_code() && address - section.sh_addr >= conventions.jump_reach;
         });
}

FrameAddress Program::entry_frame() const {
  return {isa_.conventions().dwarf_stack_pointer, isa_.conventions().entry_frame_offset};
}

const PltStub* Program::plt_stub_at(u64 address) const {
  const auto stub = std::ranges::lower_bound(plt_stubs_, address, {}, &PltStub::address);
  return stub != plt_stubs_.end() && stub->address == address ? &*stub : nullptr;
}

bool Program::call_may_return(u64 target) const {
  if (const FunctionId id = functions_.containing(target); id != no_id) return functions_[id].may_return;
  const PltStub* stub = plt_stub_at(target);
  return stub == nullptr || !stub->never_returns();
}

Instruction Program::instruction_at(u64 address) const {
  thread_local std::vector<Instruction> decoded;
  decoded.clear();
  const Bytes bytes = elf_.bytes_from(address);
  isa_.decode(bytes.first(std::min(bytes.size(), longest_instruction)), address, decoded);
  return decoded.empty() ? Instruction{} : decoded[0];
}

Bytes Program::code_at(u64 address) const {
  if (!has_erratum_veneers_) return elf_.bytes_from(address);
  const std::span<const Annotation> found = annotations_in(address, address + 1);
  const bool is_displaced = !found.empty() && found[0].kind == Annotation::Kind::ErratumVeneer;
  return elf_.bytes_from(is_displaced ? found[0].value : address);
}

std::span<const Annotation> Program::annotations_in(u64 start, u64 end) const {
  return {std::ranges::lower_bound(annotations_, start, {}, &Annotation::address),
          std::ranges::lower_bound(annotations_, end, {}, &Annotation::address)};
}

std::span<const Reference> Program::references_into(u64 start, u64 end) const {
  return {std::ranges::lower_bound(inner_references_, start, {}, &Reference::to),
          std::ranges::lower_bound(inner_references_, end, {}, &Reference::to)};
}

u64 Program::next_referenced_data(u64 address, u64 limit) const {
  limit = std::min(limit, elf_.image_end());
  while (++address < limit) {
    if (referenced_data_[address - elf_.image_start()]) return address;
  }
  return limit;
}

u64 Program::code_pointer_at(u64 slot) const {
  if (!elf_.is_position_independent()) {
    const Bytes bytes = elf_.bytes_from(slot);
    return bytes.size() >= sizeof(u64) && elf_.is_code(load<u64>(bytes.data())) ? load<u64>(bytes.data()) : 0;
  }
  const auto pointer = std::ranges::lower_bound(data_.pointers, slot, {}, &CodePointer::slot);
  return pointer != data_.pointers.end() && pointer->slot == slot ? pointer->value : 0;
}

}  // namespace temper
