// Runs the tutorial's own commands, with stand-ins for an Arm machine.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using testing::HasSubstr;

std::string fenced_blocks(const std::string& page, const std::string& language) {
  const std::string opening = "```" + language + "\n";
  std::string text;
  for (size_t at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    at += opening.size();
    text += page.substr(at, page.find("```", at) - at);
  }
  return text;
}

constexpr const char* stand_ins = R"(
  set -e
  cd "$0"
  program=$1 recorder=$2
  export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
  temper() { "$program" "$@"; }
  gcc() { aarch64-linux-gnu-gcc "$@"; }
  ./bsort() { qemu-aarch64 bsort "$@"; }
  ./bsort.tuned() { qemu-aarch64 bsort.tuned "$@"; }
  perf() {
    [[ "$1 $2 $3" == "record -e arm_spe/branch_filter=1/u" ]]
    "$recorder" --branches-only "${@:4}"
  }
)";

TEST(SpeTutorial, LeadsToAProgramThatTakesFewerBranches) {
  const std::string page = read_file(source_path("docs/spe-tutorial.md"));
  const Scratch scratch;
  write_file(scratch / "bsort.c", fenced_blocks(page, "c"));
  const auto shell = [&](const std::string& script) {
    return output_of({"bash", "-c", stand_ins + script, scratch.path(), temper_program(),
                      source_path("tools/make-arm-recording")});
  };
  const std::string printed =
      shell(absl::StrReplaceAll(fenced_blocks(page, "sh"), {{" 30000", " 200"}, {" 20000", " 150"}}));
  EXPECT_THAT(printed, HasSubstr("Binary Function \"bubble_sort\""));
  EXPECT_THAT(printed, HasSubstr("taken branches"));
  EXPECT_THAT(printed, testing::EndsWith("same output\n"));

  const auto taken_branches = [&](const std::string& program) {
    return std::stol(shell(R"(PYTHONPATH=${recorder%/*} python3 -c '
import sys, qemu_trace
print(sum(to != at + 4 for at, to in qemu_trace.executed_steps(sys.argv[1:])))' qemu-aarch64 )" +
                           program + " 150"));
  };
  EXPECT_LT(taken_branches("bsort.tuned"), taken_branches("bsort") * 0.9);
}

}  // namespace
}  // namespace temper::test
