#include "symbolize/unwind_expression.h"

#include <absl/container/inlined_vector.h>
#include <dwarf.h>

namespace temper::symbolize {
namespace {

using Value = std::optional<u64>;

Value plus(Value base, u64 offset) { return base ? Value(*base + offset) : std::nullopt; }

// Nothing unless `op` is one that only pushes, and its value is known.
Value pushed_value(const Dwarf_Op& op, const FrameRegisters& registers, Value frame_address) {
  const unsigned atom = op.atom;
  if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
  if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return op.number;
  if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) return plus(registers.get(atom - DW_OP_breg0), op.number);
  if (atom == DW_OP_bregx) return plus(registers.get(op.number), op.number2);
  if (atom == DW_OP_regx) return registers.get(op.number);
  return atom == DW_OP_call_frame_cfa ? frame_address : std::nullopt;
}

Value combined(unsigned atom, u64 a, u64 b) {
  switch (atom) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_shr:
      return b < 64 ? a >> b : 0;
    case DW_OP_ge:
      return static_cast<i64>(a) >= static_cast<i64>(b);
    case DW_OP_lt:
      return static_cast<i64>(a) < static_cast<i64>(b);
    default:
      return std::nullopt;
  }
}

}  // namespace

Value evaluate(std::span<const Dwarf_Op> expression, const FrameRegisters& registers, const StackCopy& stack,
               Value frame_address) {
  absl::InlinedVector<u64, 8> values;
  const auto pop = [&] {
    const u64 top = values.back();
    values.pop_back();
    return top;
  };
  for (const Dwarf_Op& op : expression) {
    Value result = pushed_value(op, registers, frame_address);
    if (!result && !values.empty()) {
      if (op.atom == DW_OP_stack_value) break;
      const u64 top = pop();
      if (op.atom == DW_OP_drop) continue;
      if (op.atom == DW_OP_deref) {
        result = stack.word_at(top);
      } else if (op.atom == DW_OP_plus_uconst) {
        result = top + op.number;
      } else if (!values.empty()) {
        result = combined(op.atom, pop(), top);
      }
    }
    if (!result) return std::nullopt;
    values.push_back(*result);
  }
  return values.empty() ? std::nullopt : Value(values.back());
}

}  // namespace temper::symbolize
