#include "rewrite/reach.h"

namespace temper {

void rewrite_within_reach(Program& program, RewriteSummary& summary, absl::FunctionRef<void()> rewrite) {
  if (program.is_within_jump_reach(program.elf().image_end())) {
    try {
      return rewrite();
    } catch (const CopiesAreFar&) {
      summary = {.timer = std::move(summary.timer)};
    }
  }
  program.expect_far_copies();
  rewrite();
}

std::optional<u32> Island::slot_of(Target target) const {
  const auto found = slots_.find(std::pair(target.kind, target.value));
  return found == slots_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace temper
