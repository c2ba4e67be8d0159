#include "rewrite/unwind_writer.h"

#include <dwarf.h>

#include <algorithm>

namespace temper {
namespace {

constexpr u8 pointer_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
constexpr u32 entry_alignment = 4;

// Writes the difference between one state and the next.
class StateWriter {
 public:
  explicit StateWriter(const Cie& cie) : cie_(cie), initial_(initial_unwind_state(cie)), cfa_(initial_.cfa) {}

  void set(u32 offset, const UnwindState& state, const FrameAddress& cfa) {
    next_offset_ = offset;
    if (cfa != cfa_) write_frame_address(cfa);
    if (&state == state_) return;
    if (state.argument_size != state_->argument_size) {
      opcode(DW_CFA_GNU_args_size);
      out_.uleb(state.argument_size);
    }
    if (state.return_address_is_signed != state_->return_address_is_signed) {
      opcode(cfa_negate_return_address_signing);
    }
    if (state.registers != state_->registers) write_registers(state);
    state_ = &state;
  }

  ByteBuffer finish() { return std::move(out_); }

 private:
  void opcode(u8 code) {
    const u32 units = (next_offset_ - std::exchange(offset_, next_offset_)) / cie_.code_alignment;
    if (units >= 0x10000) {
      out_.byte(DW_CFA_advance_loc4);
      out_.write(units);
    } else if (units >= 0x100) {
      out_.byte(DW_CFA_advance_loc2);
      out_.write<u16>(units);
    } else if (units >= 0x40) {
      out_.append({DW_CFA_advance_loc1, static_cast<u8>(units)});
    } else if (units != 0) {
      out_.byte(DW_CFA_advance_loc | units);
    }
    out_.byte(code);
  }

  void write_expression(std::string_view expression) {
    out_.uleb(expression.size());
    out_.append(as_bytes(expression));
  }

  void write_frame_address(const FrameAddress& cfa) {
    if (!cfa.expression.empty()) {
      opcode(DW_CFA_def_cfa_expression);
      write_expression(cfa.expression);
    } else if (cfa.offset < 0) {
      opcode(DW_CFA_def_cfa_sf);
      out_.uleb(cfa.base_register);
      out_.sleb(cfa.offset / cie_.data_alignment);
    } else {
      const bool keeps_base = cfa_.expression.empty() && cfa.base_register == cfa_.base_register;
      opcode(keeps_base ? DW_CFA_def_cfa_offset : DW_CFA_def_cfa);
      if (!keeps_base) out_.uleb(cfa.base_register);
      out_.uleb(cfa.offset);
    }
    cfa_ = cfa;
  }

  void write_registers(const UnwindState& state) {
    for (const RegisterRule& old : state_->registers) {
      if (std::ranges::find(state.registers, old.number, &RegisterRule::number) != state.registers.end()) {
        continue;
      }
      opcode(old.number < 0x40 ? DW_CFA_restore | old.number : DW_CFA_restore_extended);
      if (old.number >= 0x40) out_.uleb(old.number);
    }
    for (const RegisterRule& rule : state.registers) {
      if (std::ranges::find(state_->registers, rule) == state_->registers.end()) write_rule(rule);
    }
  }

  void write_rule(const RegisterRule& rule) {
    using enum RegisterRule::Kind;
    // In the order of RegisterRule::Kind.
    constexpr std::array<u8, 7> opcodes{DW_CFA_undefined,     DW_CFA_same_value, DW_CFA_offset_extended_sf,
                                        DW_CFA_val_offset_sf, DW_CFA_register,   DW_CFA_expression,
                                        DW_CFA_val_expression};
    const i64 units = rule.value / cie_.data_alignment;
    if (rule.kind == AtOffset && rule.number < 0x40 && units >= 0) {
      opcode(DW_CFA_offset | rule.number);
      return out_.uleb(units);
    }
    opcode(opcodes[static_cast<size_t>(rule.kind)]);
    out_.uleb(rule.number);
    if (rule.kind == AtOffset || rule.kind == IsOffset) out_.sleb(units);
    if (rule.kind == InRegister) out_.uleb(rule.value);
    if (rule.kind == AtExpression || rule.kind == IsExpression) write_expression(rule.expression);
  }

  const Cie& cie_;
  const UnwindState initial_;
  const UnwindState* state_ = &initial_;
  FrameAddress cfa_;
  u32 offset_ = 0;
  u32 next_offset_ = 0;
  ByteBuffer out_;
};

void store_distance(u8*& out, u64 distance) {
  store<u32>(out, distance);
  out += sizeof(u32);
}

// Returns where the entry starts. Its length is set by finish_entry.
size_t start_entry(ByteBuffer& out, u32 id) {
  out.write<u32>(0);
  out.write(id);
  return out.size() - 2 * sizeof(u32);
}

void finish_entry(ByteBuffer& out, size_t start, Bytes instructions, size_t alignment) {
  out.append(instructions);
  out.pad_to(alignment);
  store<u32>(out.data() + start, out.size() - start - sizeof(u32));
}

size_t start_cie(ByteBuffer& out, u32 id, const Cie& cie, std::string_view augmentation) {
  const size_t start = start_entry(out, id);
  out.byte(1);
  out.c_string(augmentation);
  out.uleb(cie.code_alignment);
  out.sleb(cie.data_alignment);
  out.byte(cie.return_register);
  return start;
}

}  // namespace

ByteBuffer write_unwind_instructions(const Program& program, const Graph& graph, std::span<const Span> spans,
                                     u32 size) {
  const u16 stack_pointer = program.isa().conventions().dwarf_stack_pointer;
  const UnwindRow* const last_row = &graph.unwind_rows.back();
  StateWriter writer(program.eh_frame().cies[graph.cie]);
  const UnwindRow* row = graph.unwind_rows.data();
  for (size_t i = 0; i < spans.size(); ++i) {
    const Span& span = spans[i];
    if (span.origin < row->address || (row != last_row && span.origin >= row[1].address)) {
      row = &unwind_row_at(graph.unwind_rows, span.origin);
    }
    FrameAddress cfa = row->state.cfa;
    if (cfa.base_register == stack_pointer) cfa.offset += span.stack_growth;
    writer.set(span.offset, row->state, cfa);
    const u64 end = span.origin + (i + 1 < spans.size() ? spans[i + 1].offset : size) - span.offset;
    while (span.is_copy && row != last_row && row[1].address < end) {
      ++row;
      writer.set(span.offset + (row->address - span.origin), row->state, row->state.cfa);
    }
  }
  return writer.finish();
}

Chunk write_cie(const Cie& cie) {
  const bool has_personality = cie.personality != 0;
  Chunk chunk{.alignment = entry_alignment};
  ByteBuffer& out = chunk.bytes;
  start_cie(out, 0, cie, (has_personality ? "zPLR" : "zR") + cie.marks);
  out.uleb(has_personality ? 7 : 1);
  if (has_personality) {
    out.byte(pointer_encoding | (cie.personality_is_indirect ? DW_EH_PE_indirect : 0));
    chunk.write_field<i32>(FixupKind::Relative32, Target::original(cie.personality));
    out.byte(pointer_encoding);
  }
  out.byte(pointer_encoding);
  finish_entry(out, 0, cie.instructions, entry_alignment);
  return chunk;
}

void append_debug_cie(const Cie& cie, ByteBuffer& out) {
  finish_entry(out, start_cie(out, DW_CIE_ID_32, cie, ""), cie.instructions, sizeof(u64));
}

void append_debug_fde(u32 cie_offset, u64 start, u64 size, Bytes instructions, ByteBuffer& out) {
  const size_t entry = start_entry(out, cie_offset);
  out.write(start);
  out.write(size);
  finish_entry(out, entry, instructions, sizeof(u64));
}

u32 fde_size(const Cie& cie, Bytes instructions) {
  return align_up(4 * sizeof(u32) + 1 + (cie.personality != 0 ? sizeof(u32) : 0) + instructions.size(),
                  entry_alignment);
}

void write_fde(const Cie& cie, const NewFde& fde, u8* out) {
  const u8* const first = out;
  const auto here = [&] { return fde.entry_address + (out - first); };
  store_distance(out, fde_size(cie, fde.instructions) - sizeof(u32));
  store_distance(out, here() - fde.cie_address);
  store_distance(out, fde.start - here());
  store_distance(out, fde.size);
  *out++ = cie.personality != 0 ? sizeof(u32) : 0;
  if (cie.personality != 0) store_distance(out, fde.exception_table == 0 ? 0 : fde.exception_table - here());
  std::ranges::copy(fde.instructions, out);
}

u64 unwind_index_size(size_t row_count) { return (3 + 2 * row_count) * sizeof(u32); }

void write_unwind_index(std::span<const UnwindIndexRow> rows, u64 address, u64 eh_frame_address, u8* out) {
  constexpr std::array<u8, 4> version_and_encodings{1, pointer_encoding, DW_EH_PE_udata4,
                                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
  out = std::ranges::copy(version_and_encodings, out).out;
  store_distance(out, eh_frame_address - (address + version_and_encodings.size()));
  store_distance(out, rows.size());
  for (const UnwindIndexRow& row : rows) {
    store_distance(out, row.start - address);
    store_distance(out, row.entry_address - address);
  }
}

}  // namespace temper
