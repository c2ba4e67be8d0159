#include "rewrite/linker.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/parallel.h"
#include "rewrite/output_symbols.h"
#include "rewrite/unwind_writer.h"

namespace temper {
namespace {

constexpr u64 cache_line = 64;

u64 code_size(const FunctionCopy& copy) {
  return copy.chunks[Hot].bytes.size() + copy.chunks[Cold].bytes.size();
}

bool is_vast(const Program& program, std::span<const FunctionCopy> copies) {
  if (!program.copies_are_far()) return false;
  u64 size = 0;
  for (const FunctionCopy& copy : copies) size += code_size(copy) + cache_line;
  return size > program.isa().conventions().jump_reach / 2;
}

std::vector<u32> index_by_function(const Program& program, std::span<const FunctionCopy> copies) {
  std::vector<u32> indices(program.functions().size(), no_id);
  for (u32 index = 0; index < copies.size(); ++index) indices[copies[index].function] = index;
  return indices;
}

}  // namespace

Linker::Linker(const Program& program, std::span<const FunctionCopy> copies, const CountingSupport* counting)
    : program_(program),
      copies_(copies),
      counting_(counting),
      copy_of_(index_by_function(program, copies)),
      placements_(copies.size()),
      is_vast_(is_vast(program, copies)),
      output_(program, place()) {
  for (const SectionId id : {HotText, ColdText, Runtime}) {
    const NewSection& code = output_.section(id);
    if (code.size != 0 && !program.copies_are_far() &&
        !program.is_within_jump_reach(code.address + code.size)) {
      throw CopiesAreFar();
    }
  }
  for (u32 index = 0; index < copies.size(); ++index) {
    for (const FunctionCopy::Entry& entry : std::span(copies[index].entries).subspan(1)) {
      side_entries_[entry.original] = {index, entry.exposed};
    }
  }
}

Linker::SectionId Linker::section_of(u32 chunk) const {
  constexpr std::array<SectionId, FunctionCopy::ChunkCount> sections{HotText, ColdText, Tables, Exceptions,
                                                                     Exceptions};
  return chunk == Cold && is_vast_ ? HotText : sections[chunk];
}

void Linker::request_veneers(const FunctionCopy& copy) {
  for (const Fragment fragment : fragments) {
    for (const Fixup& fixup : copy.chunks[fragment].fixups) {
      if (fixup.kind != FixupKind::Branch26 || fixup.target_kind == Target::Kind::Label) continue;
      const FunctionId id = program_.functions().starting_at(fixup.target_value);
      const bool is_new_code =
          fixup.target_kind == Target::Kind::Runtime || (id != no_id && copy_of_[id] != no_id);
      if (is_vast_ || !is_new_code) islands_.back().add(fixup.target());
    }
  }
}

// A program can rely on the alignment that it declared, which is no more than its section's.
u32 Linker::entry_alignment(const FunctionCopy& copy) const {
  const Conventions& conventions = program_.isa().conventions();
  const Function& function = program_.functions()[copy.function];
  const u32 least = std::max(copy.chunks[Hot].alignment, conventions.function_alignment);
  if (!function.is_address_taken || function.keeps_address) return least;
  const u64 declared = std::min({function.address & -function.address, u64{conventions.page_size},
                                 program_.elf().section_at(function.address)->sh_addralign});
  return std::max<u64>(least, declared);
}

std::vector<NewSection> Linker::place() {
  const u64 page_size = program_.isa().conventions().page_size;
  std::vector<NewSection> sections{
      {".temper.rodata", 0, 0, 8},
      {".temper.gcc_except_table", 0, 0, 4},
      {".temper.eh_frame", 0, 0, 8},
      {".eh_frame_hdr", 0, 0, 4},
      {".temper.plan", 0, 0, 8},
      {".temper.text", SHF_EXECINSTR, 0, cache_line},
      {".temper.text.cold", SHF_EXECINSTR, 0, cache_line},
      {".temper.runtime", SHF_EXECINSTR, 0, page_size},
      {".temper.counters", SHF_WRITE, 0, page_size, TEMPER_PROCESS_PAGE},
  };
  const auto reserve = [&](SectionId id, u64 size, u64 alignment) {
    sections[id].alignment = std::max(sections[id].alignment, alignment);
    sections[id].size = align_up(sections[id].size, alignment) + size;
    return sections[id].size - size;
  };
  for (const FunctionCopy& copy : copies_) {
    if (cies_.contains(copy.cie)) continue;
    Chunk cie = write_cie(program_.eh_frame().cies[copy.cie]);
    const u64 offset = reserve(Unwind, cie.bytes.size(), cie.alignment);
    cies_[copy.cie] = {offset, std::move(cie)};
  }
  size_t unwind_entries = program_.eh_frame().fdes.size();
  u64 counters = 0;
  const Conventions& conventions = program_.isa().conventions();
  u64 last_island = 0;
  const auto close_island = [&] {
    const u64 size = islands_.back().targets().size() * conventions.veneer_size;
    last_island = islands_.back().offset = reserve(section_of(Cold), size, 1);
    islands_.emplace_back();
  };
  for (size_t index = 0; index < copies_.size(); ++index) {
    const FunctionCopy& copy = copies_[index];
    Placement& placement = placements_[index];
    for (u32 id = 0; id < FunctionCopy::ChunkCount; ++id) {
      const Chunk& chunk = copy.chunks[id];
      if (chunk.bytes.empty()) continue;
      placement.chunks[id] =
          reserve(section_of(id), chunk.bytes.size(), id == Hot ? entry_alignment(copy) : chunk.alignment);
      if (id > Cold) continue;
      const u32 size = fde_size(program_.eh_frame().cies[copy.cie], copy.unwind_instructions[id].bytes());
      placement.unwind_entries[id] = reserve(Unwind, size, 1);
      ++unwind_entries;
    }
    placement.first_counter = std::exchange(counters, counters + copy.counter_count);
    placement.island = islands_.size() - 1;
    if (program_.copies_are_far()) request_veneers(copy);
    if (is_vast_ && sections[HotText].size - last_island > conventions.jump_reach / 4) close_island();
  }
  close_island();
  reserve(Unwind, sizeof(u32), 1);  // the terminator
  if (counting_ != nullptr) {
    sections[Plan].size = counting_->plan_size;
    sections[Runtime].size = counting_->runtime.bytes.size();
    sections[Counters].size = TEMPER_SLAB - TEMPER_PROCESS_PAGE + counting_->slab_size;
    unwind_entries += counting_->runtime.eh_frame(TEMPER_PAGE).fdes.size();
  }
  sections[UnwindIndex].size = unwind_index_size(unwind_entries);
  return sections;
}

u64 Linker::address_of(size_t copy, Location location) const {
  return output_.section(section_of(location.chunk)).address + placements_[copy].chunks[location.chunk] +
         location.offset;
}

bool Linker::address_changes(FunctionId id) const {
  return id != no_id && copy_of_[id] != no_id && !program_.functions()[id].keeps_address;
}

u64 Linker::resolve_code(u64 address, Location FunctionCopy::Entry::*kind) const {
  const FunctionId id = program_.functions().starting_at(address);
  if (id != no_id && copy_of_[id] != no_id) {
    return address_of(copy_of_[id], copies_[copy_of_[id]].entries[0].*kind);
  }
  const auto side_entry = side_entries_.find(address);
  return side_entry == side_entries_.end() ? address
                                           : address_of(side_entry->second.first, side_entry->second.second);
}

u64 Linker::resolve(size_t copy, Target target) const {
  switch (target.kind) {
    case Target::Kind::Label:
      return address_of(copy, FunctionCopy::unpack(target.value));
    case Target::Kind::Original:
      break;
    case Target::Kind::Code:
      return resolve_code(target.value, &FunctionCopy::Entry::direct);
    case Target::Kind::Pointer:
      if (const FunctionId id = program_.functions().starting_at(target.value); address_changes(id)) {
        return exposed_entry(copy_of_[id]);
      }
      break;
    case Target::Kind::Counter:
      return runtime_address() + TEMPER_SLAB + counting_->first_counter +
             (placements_[copy].first_counter + target.value) * sizeof(u64);
    case Target::Kind::Runtime:
      return runtime_address() + counting_->runtime.settings.routines[target.value];
  }
  return target.value;
}

u64 Linker::within_reach(size_t copy, Target target, u64 from) const {
  const Conventions& conventions = program_.isa().conventions();
  const u64 address = resolve(copy, target);
  if (address - from + conventions.jump_reach < 2 * conventions.jump_reach) return address;
  const Island& island = islands_[placements_[copy].island];
  const std::optional<u32> slot = island.slot_of(target);
  return slot ? output_.section(section_of(Cold)).address + island.offset +
                    u64{*slot} * conventions.veneer_size
              : address;
}

// The code at `target` has been written already.
void Linker::write_veneer(Chunk& out, u64 target) const {
  const Isa& isa = program_.isa();
  std::vector<Instruction> first;
  if (program_.elf().is_code(target) || target >= program_.elf().image_end()) {
    isa.decode({output_.at(target), isa.conventions().shortest_instruction}, target, first);
  }
  const bool is_marked = !first.empty() && (first[0].is_landing_marker || first[0].implies_call_marker);
  isa.write_veneer(out, Target::original(target), program_.demands_landing_markers() && !is_marked);
}

void Linker::write_islands() const {
  for (const Island& island : islands_) {
    Chunk veneers;
    for (const Target target : island.targets()) write_veneer(veneers, resolve(0, target));
    if (!veneers.bytes.empty()) {
      write_chunk(0, veneers, output_.section(section_of(Cold)).address + island.offset);
    }
  }
}

void Linker::apply(const Fixup& fixup, u8* bytes, u64 address, u64 target) const {
  if (!apply_fixup(fixup, bytes, address, target)) {
    throw Error(program_.elf().path(), "the new code would be out of reach of the old",
                "make the program's static data smaller");
  }
}

void Linker::write_chunk(size_t copy, const Chunk& chunk, u64 address) const {
  u8* bytes = output_.at(address);
  std::ranges::copy(chunk.bytes.bytes(), bytes);
  for (const Fixup& fixup : chunk.fixups) {
    apply(fixup, bytes, address,
          fixup.kind == FixupKind::Branch26 ? within_reach(copy, fixup.target(), address + fixup.offset)
                                            : resolve(copy, fixup.target()));
  }
}

void Linker::write_copy(size_t index) const {
  const FunctionCopy& copy = copies_[index];
  const auto start_of = [&](u32 id) {
    return copy.chunks[id].bytes.empty() ? 0 : address_of(index, {id, 0});
  };
  for (u32 id = 0; id < FunctionCopy::ChunkCount; ++id) {
    if (start_of(id) != 0) write_chunk(index, copy.chunks[id], start_of(id));
  }
  const u64 unwind = output_.section(Unwind).address;
  for (const Fragment fragment : fragments) {
    if (start_of(fragment) == 0) continue;
    const NewFde fde{unwind + placements_[index].unwind_entries[fragment],
                     unwind + cies_.at(copy.cie).first,
                     start_of(fragment),
                     copy.chunks[fragment].bytes.size(),
                     start_of(FunctionCopy::HotExceptions + u8{fragment}),
                     copy.unwind_instructions[fragment].bytes()};
    write_fde(program_.eh_frame().cies[copy.cie], fde, output_.at(fde.entry_address));
  }
}

// The old code, the hot, the cold and the runtime follow each other, so the rows come out in order.
void Linker::write_unwind_index() const {
  std::vector<UnwindIndexRow> rows;
  const auto add_all = [&](const EhFrame& frame) {
    for (const Fde& fde : frame.fdes) rows.push_back({fde.start, fde.entry_address});
  };
  add_all(program_.eh_frame());
  for (const Fragment fragment : fragments) {
    for (size_t index = 0; index < copies_.size(); ++index) {
      if (copies_[index].chunks[fragment].bytes.empty()) continue;
      rows.push_back({address_of(index, {fragment, 0}),
                      output_.section(Unwind).address + placements_[index].unwind_entries[fragment]});
    }
  }
  if (is_vast_) std::ranges::stable_sort(rows, {}, &UnwindIndexRow::start);
  if (counting_ != nullptr) add_all(counting_->runtime.eh_frame(runtime_address()));
  const u64 address = output_.section(UnwindIndex).address;
  temper::write_unwind_index(rows, address, program_.elf().find_section(".eh_frame")->sh_addr,
                             output_.at(address));
}

void Linker::redirect_old_code(std::span<const Reference> references) const {
  for (const Reference& reference : references) {
    const FunctionId id = reference.entry;
    if (reference.is_transfer() ? copy_of_[id] == no_id : !address_changes(id)) continue;
    const Instruction instruction = program_.instruction_at(reference.from);
    const Fixup fixup = reference.kind == Reference::Kind::Constant
                            ? program_.isa().replace_constant(instruction, {})
                            : program_.isa().retarget(instruction, {});
    u8* bytes = output_.at(reference.from);
    const u64 target = exposed_entry(copy_of_[id]);
    // A jump that cannot reach the copy goes on using the old entry.
    if (reference.is_transfer()) {
      std::ignore = apply_fixup(fixup, bytes, reference.from, target);
    } else {
      apply(fixup, bytes, reference.from, target);
    }
  }
}

void Linker::write_patches(size_t copy) const {
  for (const FunctionCopy::Entry& entry : copies_[copy].entries) {
    if (entry.patch == 0) continue;
    Chunk jump;
    const Isa& isa = program_.isa();
    const bool covers_first = program_.demands_landing_markers() && entry.patch == entry.original;
    if (covers_first && patch_needs_marker(program_, program_.instruction_at(entry.patch))) {
      isa.write_call_marker(jump.bytes);
    }
    const u64 target = address_of(copy, entry.exposed);
    if (program_.copies_are_far() && target - entry.patch >= isa.conventions().jump_reach) {
      write_veneer(jump, target);
    } else {
      isa.write_branch(jump, always, isa.branch_size(always, distance_unknown), Target::original(target));
    }
    write_chunk(copy, jump, entry.patch);
  }
}

void Linker::redirect_pointers() const {
  for (const CodePointer& pointer : program_.data().pointers) {
    const FunctionId id = program_.functions().starting_at(pointer.value);
    if (address_changes(id)) store(output_.at_input_offset(pointer.file_offset), exposed_entry(copy_of_[id]));
  }
}

void Linker::write_symbols() {
  std::vector<MovedFunction> moved;
  moved.reserve(copies_.size());
  for (size_t index = 0; index < copies_.size(); ++index) {
    const auto extent = [&](Fragment fragment) {
      return MovedFunction::Extent{address_of(index, {fragment, 0}),
                                   copies_[index].chunks[fragment].bytes.size(),
                                   output_.section(section_of(fragment)).index};
    };
    moved.push_back({copies_[index].function,
                     {extent(Hot), extent(Cold)},
                     address_changes(copies_[index].function),
                     copies_[index].entries[0].direct.offset});
  }
  temper::write_symbols(program_, moved, output_);
}

// Debuggers and profilers find unwind entries by section, not through the index, and read only one .eh_frame.
void Linker::write_debug_frame() {
  const Section* existing = program_.elf().find_section(".debug_frame");
  if (existing != nullptr && (existing->sh_flags & SHF_COMPRESSED) != 0) return;
  ByteBuffer frame;
  if (existing != nullptr) frame.append(program_.elf().contents(*existing));
  std::map<u32, u32> cie_offsets;
  for (size_t index = 0; index < copies_.size(); ++index) {
    const FunctionCopy& copy = copies_[index];
    const auto [cie, is_new] = cie_offsets.try_emplace(copy.cie, frame.size());
    if (is_new) append_debug_cie(program_.eh_frame().cies[copy.cie], frame);
    for (const Fragment fragment : fragments) {
      if (copy.chunks[fragment].bytes.empty()) continue;
      append_debug_fde(cie->second, address_of(index, {fragment, 0}), copy.chunks[fragment].bytes.size(),
                       copy.unwind_instructions[fragment].bytes(), frame);
    }
  }
  if (existing != nullptr) return output_.replace(*existing, std::move(frame), 0);
  output_.add_unloaded(".debug_frame", std::move(frame));
}

void Linker::link() {
  const NewSection& text = output_.section(HotText);
  std::memset(output_.at(text.address), program_.isa().trap_byte(), text.size);
  for (const auto& [id, cie] : cies_) write_chunk(0, cie.second, output_.section(Unwind).address + cie.first);
  const auto batches = program_.entry_references();
  parallel_for(batches.size(), [&](size_t batch) { redirect_old_code(batches[batch]); });
  // A patch can cover an instruction that has just been redirected, so patches come second.
  parallel_for(copies_.size() + 1, [&](size_t task) {
    if (task == 0) {
      write_symbols();
      return write_debug_frame();
    }
    write_copy(task - 1);
    write_patches(task - 1);
  });
  write_islands();
  redirect_pointers();
  write_unwind_index();
}

}  // namespace temper
