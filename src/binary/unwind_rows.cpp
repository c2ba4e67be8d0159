#include "binary/unwind_rows.h"

#include <dwarf.h>

#include <algorithm>

namespace temper {
namespace {

using Kind = RegisterRule::Kind;

constexpr u64 register_limit = 256;

class Interpreter {
 public:
  Interpreter(const Cie& cie, Bytes instructions, const UnwindState& initial)
      : cie_(cie), initial_(initial), cursor_(instructions, "an unwind entry"), state_(initial) {}

  const UnwindState& state() const { return state_; }

  // Runs to the next instruction that moves the address, and returns how far; 0 at the end.
  u64 run_to_advance() {
    while (!cursor_.at_end()) {
      if (const u64 units = step(cursor_.read<u8>())) return units * cie_.code_alignment;
    }
    return 0;
  }

 private:
  u64 step(u8 opcode) {
    const u8 operand = opcode & 0x3f;
    switch (opcode < 0x40 ? opcode : opcode & 0xc0) {
      case DW_CFA_advance_loc:
        return operand;
      case DW_CFA_advance_loc1:
        return cursor_.read<u8>();
      case DW_CFA_advance_loc2:
        return cursor_.read<u16>();
      case DW_CFA_advance_loc4:
        return cursor_.read<u32>();
      case DW_CFA_offset:
        set({operand, Kind::AtOffset, scaled(cursor_.uleb())});
        return 0;
      case DW_CFA_restore:
        restore(operand);
        return 0;
      default:
        if (!step_frame(opcode)) step_register(opcode);
        return 0;
    }
  }

  bool step_frame(u8 opcode) {
    switch (opcode) {
      case DW_CFA_nop:
        break;
      case DW_CFA_def_cfa:
        state_.cfa = {read_register(), static_cast<i64>(cursor_.uleb())};
        break;
      case DW_CFA_def_cfa_sf:
        state_.cfa = {read_register(), scaled(cursor_.sleb())};
        break;
      case DW_CFA_def_cfa_register:
        state_.cfa = {read_register(), state_.cfa.offset};
        break;
      case DW_CFA_def_cfa_offset:
        state_.cfa.offset = static_cast<i64>(cursor_.uleb());
        break;
      case DW_CFA_def_cfa_offset_sf:
        state_.cfa.offset = scaled(cursor_.sleb());
        break;
      case DW_CFA_def_cfa_expression:
        state_.cfa.expression = read_expression();
        break;
      case DW_CFA_GNU_args_size:
        state_.argument_size = cursor_.uleb();
        break;
      case cfa_negate_return_address_signing:
        state_.return_address_is_signed = !state_.return_address_is_signed;
        break;
      case DW_CFA_remember_state:
        remembered_.push_back(state_);
        break;
      case DW_CFA_restore_state:
        restore_state();
        break;
      default:
        return false;
    }
    return true;
  }

  void step_register(u8 opcode) {
    const u16 number = read_register();
    switch (opcode) {
      case DW_CFA_restore_extended:
        return restore(number);
      case DW_CFA_undefined:
        return set({number, Kind::Undefined});
      case DW_CFA_same_value:
        return set({number, Kind::SameValue});
      case DW_CFA_register:
        return set({number, Kind::InRegister, read_register()});
      case DW_CFA_offset_extended:
        return set({number, Kind::AtOffset, scaled(cursor_.uleb())});
      case DW_CFA_offset_extended_sf:
        return set({number, Kind::AtOffset, scaled(cursor_.sleb())});
      case DW_CFA_val_offset:
        return set({number, Kind::IsOffset, scaled(cursor_.uleb())});
      case DW_CFA_val_offset_sf:
        return set({number, Kind::IsOffset, scaled(cursor_.sleb())});
      case DW_CFA_expression:
        return set({number, Kind::AtExpression, 0, read_expression()});
      case DW_CFA_val_expression:
        return set({number, Kind::IsExpression, 0, read_expression()});
      default:
        cursor_.throw_malformed("has an unknown instruction");
    }
  }

  // libgcc keeps the argument size outside the state that is remembered.
  void restore_state() {
    if (remembered_.empty()) cursor_.throw_malformed("restores a state that it never saved");
    remembered_.back().argument_size = state_.argument_size;
    state_ = std::move(remembered_.back());
    remembered_.pop_back();
  }

  void set(const RegisterRule& rule) {
    auto& rules = state_.registers;
    auto* place = std::ranges::lower_bound(rules, rule.number, {}, &RegisterRule::number);
    if (place != rules.end() && place->number == rule.number) {
      *place = rule;
    } else {
      rules.insert(place, rule);
    }
  }

  void restore(u16 number) {
    const auto* initial = std::ranges::find(initial_.registers, number, &RegisterRule::number);
    if (initial != initial_.registers.end()) return set(*initial);
    const auto* current = std::ranges::find(state_.registers, number, &RegisterRule::number);
    if (current != state_.registers.end()) state_.registers.erase(current);
  }

  u16 read_register() {
    const u64 number = cursor_.uleb();
    if (number >= register_limit) cursor_.throw_malformed("names an unknown register");
    return number;
  }

  std::string_view read_expression() { return as_text(cursor_.take(cursor_.uleb())); }

  i64 scaled(u64 units) const { return static_cast<i64>(units * cie_.data_alignment); }

  const Cie& cie_;
  const UnwindState& initial_;
  Cursor cursor_;
  UnwindState state_;
  std::vector<UnwindState> remembered_;
};

}  // namespace

UnwindState initial_unwind_state(const Cie& cie) {
  const UnwindState empty;
  Interpreter interpreter(cie, cie.instructions, empty);
  interpreter.run_to_advance();
  return interpreter.state();
}

void append_unwind_rows(const Cie& cie, const Fde& fde, std::vector<UnwindRow>& rows) {
  const UnwindState initial = initial_unwind_state(cie);
  Interpreter interpreter(cie, fde.instructions, initial);
  for (u64 offset = 0;;) {
    const u64 advance = interpreter.run_to_advance();
    rows.push_back({fde.start + offset, interpreter.state()});
    if (advance == 0 || advance >= fde.size - offset) return;
    offset += advance;
  }
}

const UnwindRow& unwind_row_at(std::span<const UnwindRow> rows, u64 address) {
  return *std::prev(std::ranges::upper_bound(rows, address, {}, &UnwindRow::address));
}

}  // namespace temper
