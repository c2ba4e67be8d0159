// Real programs, from bench/workloads, on their training inputs with smaller numbers.

#include <absl/strings/str_replace.h>

#include "rewrite/aarch64_harness.h"

namespace temper::test {
namespace {

class AArch64Workload : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const auto shrink = [&](const std::string& name,
                            const std::vector<std::pair<std::string, std::string>>& changes) {
      write_file(scratch_ / name,
                 absl::StrReplaceAll(read_file(source_path("bench/workloads/train/" + name)), changes));
    };
    shrink("seed", {});
    shrink("lua.lua", {{"1, 45 do", "1, 1 do"}});
    shrink("sqlite.sql", {{"LIMIT 200000", "LIMIT 2000"}, {"LIMIT 20000", "LIMIT 2000"}});
  }

  std::string run_on_input(const std::string& program) const {
    return output_of({"env", "INPUTS=" + std::string(scratch_ / ""), "QEMU_CPU=cortex-a53",
                      source_path("bench/workloads/run"), GetParam(), program});
  }

  Scratch scratch_;
};

TEST_P(AArch64Workload, SurvivesEveryRewriteAndStrip) {
  // They are kept beside the build, since Lua and SQLite come from packages that have to be fetched.
  const std::string original =
      std::filesystem::path(temper_program()).parent_path() / "workloads" / GetParam();
  SKIP_WITHOUT_FILE(original);
  const std::string expected = run_on_input(original);
  ASSERT_FALSE(expected.empty());
  const std::string counts = scratch_ / "counts";
  const std::string output = scratch_ / "output";
  for (Arguments command : {Arguments{"instrument", "--counts", counts}, Arguments{"optimize", "-p", counts},
                            Arguments{"optimize", "--shuffle", "1"}}) {
    command.insert(command.end(), {"-o", output, original});
    temper_output(command);
    output_of({"aarch64-linux-gnu-strip", output});
    EXPECT_EQ(run_on_input(output), expected) << command[0] << ' ' << command[1];
  }
}

INSTANTIATE_TEST_SUITE_P(Programs, AArch64Workload,
                         testing::Values("bubble-arm64", "lua-arm64", "sqlite-arm64", "cxx-arm64"),
                         [](const auto& test) { return test.param.substr(0, test.param.find('-')); });

}  // namespace
}  // namespace temper::test
