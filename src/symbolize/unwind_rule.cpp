#include "symbolize/unwind_rule.h"

#include <dwarf.h>

#include <bit>
#include <numeric>

#include "symbolize/unwind_expression.h"

namespace temper::symbolize {
namespace {

constexpr std::array<u8, 17> x86_64_perf_numbers = {0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                    17, 18, 19, 20, 21, 22, 23, 8};

constexpr auto aarch64_perf_numbers = [] {
  std::array<u8, 33> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

constexpr UnwindAbi x86_64 = {.stack_pointer = 7,
                              .frame_pointer = 6,
                              .return_address = 16,
                              .program_counter = 16,
                              .callee_saved = 0x1f048,  // rbx, rbp, r12 to r15
                              .address_mask = ~u64{0},
                              .perf_numbers = x86_64_perf_numbers};

constexpr UnwindAbi aarch64 = {.stack_pointer = 31,
                               .frame_pointer = 29,
                               .return_address = 30,
                               .program_counter = 32,
                               .callee_saved = 0x7ff80000,  // x19 to x30
                               .address_mask = (u64{1} << 48) - 1,
                               .perf_numbers = aarch64_perf_numbers};

// libdw gives a register's place, unless the expression is a register or ends by saying otherwise.
bool gives_value(std::span<const Dwarf_Op> expression) {
  return expression.back().atom == DW_OP_stack_value || expression.back().atom == DW_OP_regx;
}

}  // namespace

const UnwindAbi* unwind_abi(std::string_view architecture) {
  if (architecture == "x86_64") return &x86_64;
  return architecture == "aarch64" || architecture == "arm64" ? &aarch64 : nullptr;
}

UnwindRule UnwindRule::by_frame_pointer(const UnwindAbi& abi) {
  UnwindRule rule;
  rule.frame_register_ = abi.frame_pointer;
  rule.frame_offset_ = 16;
  rule.saved_ = {{-16, abi.frame_pointer}, {-8, abi.return_address}};
  return rule;
}

std::optional<UnwindRule> UnwindRule::read(Dwarf_CFI* table, u64 address, const UnwindAbi& abi) {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  UnwindRule rule;
  if (dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame_) != abi.return_address) {
    return std::nullopt;
  }

  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0) return std::nullopt;
  if (count == 1 && ops->atom == DW_OP_bregx && ops->number < register_count &&
      fits_signed(ops->number2, 32)) {
    rule.frame_register_ = ops->number;
    rule.frame_offset_ = static_cast<i32>(ops->number2);
  } else {
    rule.expressions().frame_address.assign(ops, ops + count);
  }

  // Interrupted code may be using any register to find its frame.
  const u64 all = (u64{1} << abi.perf_numbers.size()) - 1;
  for (u64 wanted = rule.is_signal_frame_ ? all : abi.callee_saved; wanted != 0; wanted &= wanted - 1) {
    const u8 number = std::countr_zero(wanted);
    Dwarf_Op space[3];
    if (dwarf_frame_register(frame, number, space, &ops, &count) != 0) return std::nullopt;
    if (count != 0) {
      rule.add_register(number, {ops, count});
    } else if (number == abi.return_address) {
      const bool is_unchanged = ops == nullptr;
      rule.is_leaf_ = is_unchanged && abi.has_link_register();
      rule.is_outermost_ = !rule.is_leaf_;
    }
  }
  return rule;
}

UnwindRule::Expressions& UnwindRule::expressions() {
  if (!expressions_) expressions_ = std::make_unique<Expressions>();
  return *expressions_;
}

void UnwindRule::add_register(u8 number, std::span<const Dwarf_Op> expression) {
  const bool is_near_frame = expression.size() == 2 && expression[0].atom == DW_OP_call_frame_cfa &&
                             expression[1].atom == DW_OP_plus_uconst && fits_signed(expression[1].number, 16);
  if (is_near_frame) {
    saved_.push_back({static_cast<i16>(expression[1].number), number});
  } else {
    expressions().registers.push_back({number, {expression.begin(), expression.end()}});
  }
}

std::optional<u64> UnwindRule::plain_frame_address(const FrameRegisters& registers) const {
  const std::optional<u64> base = registers.get(frame_register_);
  return base ? std::optional(*base + frame_offset_) : std::nullopt;
}

// Returns the frame address.
std::optional<u64> UnwindRule::apply_expressions(FrameRegisters& registers, const StackCopy& stack) const {
  const FrameRegisters before = registers;
  const std::optional<u64> frame_address = expressions_->frame_address.empty()
                                               ? plain_frame_address(before)
                                               : evaluate(expressions_->frame_address, before, stack, {});
  for (const auto& [number, expression] : expressions_->registers) {
    const std::optional<u64> result = evaluate(expression, before, stack, frame_address);
    registers.set(number, result && !gives_value(expression) ? stack.word_at(*result) : result);
  }
  return frame_address;
}

bool UnwindRule::apply(FrameRegisters& registers, const StackCopy& stack, const UnwindAbi& abi) const {
  const std::optional<u64> frame_address =
      expressions_ ? apply_expressions(registers, stack) : plain_frame_address(registers);
  if (!frame_address) return false;
  for (const Saved& saved : saved_) {
    const u64 slot = *frame_address + saved.offset;
    // In an epilogue, tables go on naming the slots of registers that have been popped, and whose
    // values are therefore the caller's already.
    if (slot >= stack.start) registers.set(saved.number, stack.word_at(slot));
  }
  registers.set(abi.stack_pointer, frame_address);
  const std::optional<u64> return_address = registers.get(abi.return_address);
  if (return_address) registers.set(abi.program_counter, *return_address & abi.address_mask);
  return return_address.has_value();
}

}  // namespace temper::symbolize
