#include "program/page_uses.h"

#include <algorithm>

namespace temper {
namespace {

constexpr u32 most_steps = 256;

class PageFollower {
 public:
  PageFollower(const Isa& isa, Bytes bytes, std::span<const Instruction> code, u32 origin, PageSearch search)
      : isa_(isa),
        bytes_(bytes),
        code_(code),
        search_(search),
        page_(code[origin].target),
        holder_(operation(origin).data),
        starts_{origin + 1} {}

  PageUses follow() {
    for (size_t next = 0; next < starts_.size() && !is_done(); ++next) follow_from(starts_[next]);
    return std::move(uses_);
  }

 private:
  Operation operation(u32 id) const {
    return isa_.operation(bytes_.subspan(code_[id].address - code_[0].address), code_[id]);
  }

  bool is_done() const { return search_ == PageSearch::FirstUse && !uses_.found.empty(); }

  void follow_from(u32 id) {
    for (; id < code_.size() && ++steps_ <= most_steps; ++id) {
      const Instruction& instruction = code_[id];
      if (!survives(id) || is_done()) return;
      if (instruction.flow == Flow::Jump || instruction.flow == Flow::Branch) {
        branch_to(instruction.target);
      } else if (instruction.flow != Flow::Next && instruction.flow != Flow::Return) {
        uses_.are_all = false;
      }
      if (!instruction.may_continue()) return;
    }
    uses_.are_all = false;
  }

  void branch_to(u64 address) {
    const u64 id = (address - code_[0].address) / code_[0].size;
    if (id >= code_.size()) {
      uses_.are_all = false;
    } else if (std::ranges::find(starts_, id) == starts_.end()) {
      starts_.push_back(id);
    }
  }

  // Whether the register may still hold the page after the instruction.
  bool survives(u32 id) {
    const Operation step = operation(id);
    const bool writes = (step.writes & set_of(holder_)) != 0;
    if ((step.reads & set_of(holder_)) == 0) return !writes;
    const bool adds_offset = step.base == holder_ && step.index == no_register && step.offset >= 0 &&
                             static_cast<u64>(step.offset) < address_page_size;
    const bool is_access = step.reads_memory || step.writes_memory;
    const bool is_sum = step.kind == Operation::Kind::Compute && code_[id].target_field != 0;
    if (adds_offset && (is_access || is_sum)) uses_.found.push_back({id, page_ + step.offset, is_access});
    if (!adds_offset || !is_sum) uses_.are_all = false;
    return !writes;
  }

  const Isa& isa_;
  Bytes bytes_;
  std::span<const Instruction> code_;
  const PageSearch search_;
  const u64 page_;
  const Register holder_;
  absl::InlinedVector<u32, 8> starts_;
  u32 steps_ = 0;
  PageUses uses_;
};

}  // namespace

PageUses find_page_uses(const Isa& isa, Bytes bytes, std::span<const Instruction> code, u32 origin,
                        PageSearch search) {
  return PageFollower(isa, bytes, code, origin, search).follow();
}

}  // namespace temper
