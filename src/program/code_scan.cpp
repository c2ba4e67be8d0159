#include "program/code_scan.h"

#include <algorithm>

#include "base/parallel.h"
#include "program/page_uses.h"

namespace temper {
namespace {

using Kind = Reference::Kind;

constexpr u64 batch_bytes = 128 * 1024;

// A function, or the gap between two.
struct Stretch {
  u64 address;
  Bytes bytes;
  FunctionId function;  // no_id for a gap
};

std::vector<Stretch> cover_code(const ElfFile& elf, const Functions& functions) {
  std::vector<Stretch> stretches;
  for (const Section& section : elf.sections()) {
    if (!section.is_code()) continue;
    const Bytes bytes = Cursor(elf.bytes_from(section.sh_addr), "a code section").take(section.sh_size);
    for (u64 address = section.sh_addr; address < section.end();) {
      const FunctionId id = functions.first_ending_after(address);
      const bool in_function = id != no_id && functions[id].address == address;
      u64 end = section.end();
      if (id != no_id) {
        end = std::min(end, functions[id].contains(address) ? functions[id].end() : functions[id].address);
      }
      stretches.push_back(
          {address, bytes.subspan(address - section.sh_addr, end - address), in_function ? id : no_id});
      address = end;
    }
  }
  return stretches;
}

class Scanner {
 public:
  Scanner(const ElfFile& elf, const Isa& isa, Functions& functions, FoundReferences& found)
      : elf_(elf),
        isa_(isa),
        functions_(functions),
        found_(found),
        has_absolute_addresses_(!elf.is_position_independent()),
        has_fixed_width_(isa.conventions().shortest_instruction > 1),
        offset_table_(elf.dynamic_value(DT_PLTGOT).value_or(0)) {}

  void scan(std::span<const Stretch> stretches) {
    for (const Stretch& stretch : stretches) scan_one(stretch);
    instructions_ = std::vector<Instruction>();
  }

  // What is learnt about other functions is set once the parallel part is over.
  std::vector<u64> flag_returning_callees;
  std::vector<u64> after_unknown_bytes;
  std::vector<Annotation> annotations;
  bool uses_counter_base = false;

 private:
  void scan_one(const Stretch& stretch) {
    instructions_.clear();
    const bool decoded = isa_.decode(stretch.bytes, stretch.address, instructions_) == stretch.bytes.size();
    if (stretch.function == no_id && note_padding(stretch, decoded)) return;
    frozen_ = stretch.function == no_id || !decoded || functions_[stretch.function].fde == no_id;
    if (has_fixed_width_ && !frozen_) look_closer(stretch);
    for (const Instruction& instruction : instructions_) {
      if (instruction.target != 0 || instruction.constant != 0 || instruction.use == Use::Page) {
        note_references(stretch, instruction);
      }
    }
    if (frozen_) {
      isa_.guess_addresses(stretch.bytes, stretch.address, [&](u64 to) { add(0, to, Kind::Possible); });
    }
    if (stretch.function != no_id) describe(functions_[stretch.function], decoded);
  }

  // Where nearly any word decodes, data shows itself only in other ways, and must not be taken for a call.
  void look_closer(const Stretch& stretch) {
    Function& function = functions_[stretch.function];
    for (const Instruction& instruction : instructions_) {
      if (instruction.is_data || (instruction.use == Use::Access && function.contains(instruction.target))) {
        function.obstacle = Obstacle::HoldsData;
      }
      if (instruction.flow == Flow::Jump && leads_to_erratum_veneer(instruction)) {
        annotations.push_back({instruction.address, instruction.target, Annotation::Kind::ErratumVeneer});
      }
    }
    frozen_ = function.obstacle == Obstacle::HoldsData;
  }

  bool leads_to_erratum_veneer(const Instruction& jump) const {
    const FunctionId id = functions_.containing(jump.target);
    return (id == no_id || functions_[id].fde == no_id) &&
           isa_.is_erratum_veneer(elf_.bytes_from(jump.target), jump);
  }

  void note_page(const Stretch& stretch, const Instruction& origin) {
    const FunctionId first = functions_.first_ending_after(origin.target);
    const auto is_in_page = [&](FunctionId id) {
      return id < functions_.size() && functions_[id].address < origin.target + address_page_size;
    };
    const PageUses uses = find_page_uses(isa_, stretch.bytes, instructions_, &origin - instructions_.data(),
                                         is_in_page(first) ? PageSearch::EveryUse : PageSearch::FirstUse);
    const auto is_like_first = [&](const PageUse& use) { return use.address == uses.found[0].address; };
    const bool is_resolved =
        uses.are_all && !uses.found.empty() && std::ranges::all_of(uses.found, is_like_first);
    for (const PageUse& use : uses.found) {
      if (use.is_access) {
        add(instructions_[use.instruction].address, use.address, Kind::Access);
      } else {
        add_address_part(instructions_[use.instruction], use.address, is_resolved);
      }
    }
    if (is_resolved) return add_address_part(origin, uses.found[0].address, !origin.has_short_reach);
    for (FunctionId id = first; is_in_page(id); ++id) {
      if (functions_[id].address >= origin.target) {
        add(origin.address, functions_[id].address, Kind::Possible);
      }
    }
  }

  void add_address_part(const Instruction& part, u64 address, bool can_change) {
    add(part.address, address, Kind::Address, !can_change);
    if (can_change && functions_.starting_at(address) != no_id) {
      annotations.push_back({part.address, address, Annotation::Kind::AddressPart});
    }
  }

  bool note_padding(const Stretch& gap, bool decoded) {
    const bool is_padding = (decoded && std::ranges::all_of(instructions_, &Instruction::is_padding)) ||
                            std::ranges::all_of(gap.bytes, [](u8 byte) { return byte == 0; });
    const FunctionId before = functions_.containing(gap.address - 1);
    if (!is_padding) after_unknown_bytes.push_back(gap.address + gap.bytes.size());
    if (is_padding && before != no_id) functions_[before].padding_after = gap.bytes.size();
    return is_padding;
  }

  void add(u64 from, u64 to, Kind kind, bool is_frozen = false) {
    if (to < elf_.image_start() || to >= elf_.image_end()) return;
    if (elf_.is_code(to)) {
      found_.to_code.push_back({from, to, kind, frozen_ || is_frozen});
    } else if (kind != Kind::Possible || has_absolute_addresses_) {
      found_.to_data.push_back(to);
    }
  }

  void note_references(const Stretch& stretch, const Instruction& instruction) {
    const u64 from = instruction.address;
    if (instruction.is_direct()) {
      const bool leaves = instruction.target - stretch.address >= stretch.bytes.size();
      if (instruction.flow == Flow::Call) return add(from, instruction.target, Kind::Call);
      if (leaves) add(from, instruction.target, instruction.flow == Flow::Jump ? Kind::Jump : Kind::Branch);
      return;
    }
    if (instruction.use == Use::Page) return note_page(stretch, instruction);
    if (instruction.use == Use::Address) {
      add(from, instruction.target, Kind::Address, instruction.has_short_reach);
    }
    if (instruction.use == Use::Access) add(from, instruction.target, Kind::Access);
    if (has_absolute_addresses_) {
      if (instruction.use == Use::Displacement) add(from, instruction.target, Kind::Possible);
      if (instruction.constant_field != 0) add(from, instruction.constant, Kind::Constant);
    } else if (instruction.constant_field != 0 && instruction.size - instruction.constant_field == 8) {
      // The large code model names a function by its distance from the global offset table.
      const u64 address = offset_table_ + instruction.constant;
      if (functions_.starting_at(address) != no_id) add(from, address, Kind::Possible);
    }
  }

  void describe(Function& function, bool decoded) {
    if (!decoded) note_obstacle(function.obstacle, Obstacle::Undecodable);
    // Where the flags in force were set, if that was outside the function: its entry, or a callee.
    u64 flags_from = function.address;
    const Instruction* last = nullptr;
    for (const Instruction& instruction : instructions_) {
      if (instruction.reads_flags && flags_from != 0) {
        function.shares_flags = true;
        if (flags_from != function.address) flag_returning_callees.push_back(flags_from);
      }
      if (instruction.replaces_flags) flags_from = 0;
      if (instruction.is_unmovable) note_obstacle(function.obstacle, Obstacle::UnmovableInstruction);
      uses_counter_base |= instruction.uses_counter_base && !frozen_;
      if (!instruction.is_nop) last = &instruction;
      if (instruction.flow == Flow::Next || instruction.flow == Flow::Branch) continue;
      flags_from = instruction.flow == Flow::Call ? instruction.target : 0;
      describe_transfer(function, instruction);
    }
    if (last != nullptr && last->flow == Flow::Call) {
      // Whether it runs off its end depends on the callee, just as if it had jumped there.
      found_.to_code.push_back({last->address, last->target, Kind::Jump, true});
    } else if (!decoded || last == nullptr || last->may_continue()) {
      function.may_return = function.may_return_from_elsewhere = true;
      // It may be no code at all: Clang gives a symbol to the type hash that it puts before a function.
      if (function.fde == no_id) after_unknown_bytes.push_back(function.end());
    }
  }

  static void describe_transfer(Function& function, const Instruction& transfer) {
    if (transfer.flow == Flow::Return) function.may_return = true;
    if (transfer.flow == Flow::IndirectJump) function.may_return = function.may_return_from_elsewhere = true;
    if (transfer.flow == Flow::Call && transfer.target != function.address &&
        function.contains(transfer.target)) {
      note_obstacle(function.obstacle, Obstacle::ReadsOwnAddress);
    }
  }

  const ElfFile& elf_;
  const Isa& isa_;
  Functions& functions_;
  FoundReferences& found_;
  const bool has_absolute_addresses_;
  const bool has_fixed_width_;
  const u64 offset_table_;
  bool frozen_ = false;
  std::vector<Instruction> instructions_;
};

std::vector<std::span<const Stretch>> split_into_batches(std::span<const Stretch> stretches) {
  std::vector<std::span<const Stretch>> batches;
  while (!stretches.empty()) {
    size_t count = 0;
    for (u64 bytes = 0; count < stretches.size() && bytes < batch_bytes; ++count) {
      bytes += stretches[count].bytes.size();
    }
    batches.push_back(stretches.first(count));
    stretches = stretches.subspan(count);
  }
  return batches;
}

}  // namespace

CodeScan scan_code(const ElfFile& elf, const Isa& isa, Functions& functions) {
  const std::vector<Stretch> stretches = cover_code(elf, functions);
  const auto batches = split_into_batches(stretches);
  CodeScan scan{.batches = std::vector<FoundReferences>(batches.size())};
  std::vector<Scanner> scanners;
  scanners.reserve(batches.size());
  for (FoundReferences& found : scan.batches) scanners.emplace_back(elf, isa, functions, found);
  parallel_for(batches.size(), [&](size_t i) { scanners[i].scan(batches[i]); });
  for (const Scanner& scanner : scanners) {
    scan.annotations.insert(scan.annotations.end(), scanner.annotations.begin(), scanner.annotations.end());
    scan.uses_counter_base |= scanner.uses_counter_base;
    for (const u64 callee : scanner.flag_returning_callees) {
      if (const FunctionId id = functions.containing(callee); id != no_id) functions[id].shares_flags = true;
    }
    // Bytes before an entry can be data that is found through a pointer to the function.
    for (const u64 address : scanner.after_unknown_bytes) {
      if (const FunctionId id = functions.starting_at(address); id != no_id)
        functions[id].keeps_address = true;
    }
  }
  std::ranges::stable_sort(scan.annotations, {}, &Annotation::address);
  return scan;
}

}  // namespace temper
