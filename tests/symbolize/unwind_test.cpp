// Unwinds the real registers and stack of a program that traps under a known chain of calls.

#include <gmock/gmock.h>

#include <set>

#include "report/made_recording.h"
#include "report/reports.h"

namespace temper::test {
namespace {

using Calls = std::set<std::pair<std::string, std::string>>;

constexpr size_t register_count = 33;

struct Build {
  std::string name;
  std::string architecture;
  Arguments flags;

  friend std::ostream& operator<<(std::ostream& out, const Build& build) { return out << build.name; }
};

class Unwinding : public testing::TestWithParam<Build> {
 protected:
  void SetUp() override {
    const Build& build = GetParam();
    Arguments compile = {build.architecture + "-linux-gnu-gcc", "-static", "-o", program_,
                         source_path("tests/symbolize/programs/capture.c")};
    SKIP_WITHOUT_PROGRAM(compile[0]);
    const bool is_native = output_of({"uname", "-m"}) == build.architecture + "\n";
    const std::string runner = is_native ? "env" : "qemu-" + build.architecture;
    SKIP_WITHOUT_PROGRAM(runner);
    compile.insert(compile.end(), build.flags.begin(), build.flags.end());
    output_of(compile);
    const std::string captured = output_of({runner, program_});
    words_.resize(captured.size() / 8);
    std::memcpy(words_.data(), captured.data(), words_.size() * 8);
  }

  u64 address() const { return words_[GetParam().architecture == "aarch64" ? 32 : 8]; }

  Json report_with_stack(size_t stack_words) const {
    MadeRecording made(GetParam().architecture,
                       {.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                        .exclude_callchain_user = 1,
                        .sample_regs_user = (u64{1} << register_count) - 1});
    made.map_code(program_);
    std::vector<u64> fields = {0, PERF_SAMPLE_REGS_ABI_64};
    const auto stack = words_.begin() + register_count;
    fields.insert(fields.end(), words_.begin(), stack);
    fields.push_back(stack_words * 8);
    fields.insert(fields.end(), stack, stack + stack_words);
    fields.push_back(stack_words * 8);
    made.sample(address(), fields);
    return report_json(made.save(scratch_ / "perf.data"));
  }

  Scratch scratch_;
  std::string program_ = scratch_ / "capture";
  std::vector<u64> words_;
};

Calls calls_of(const Json& report) {
  Calls calls;
  for (const Json& call : report["calls"]) calls.emplace(call["caller"], call["callee"]);
  return calls;
}

TEST_P(Unwinding, FindsEveryCallerAndSaysWhenTheStackRunsOut) {
  const Json whole = report_with_stack(words_.size() - register_count);
  const Calls calls = calls_of(whole);
  EXPECT_THAT(calls, testing::IsSupersetOf(Calls{{"realigned", "leaf"},
                                                 {"recurse", "realigned"},
                                                 {"recurse", "recurse"},
                                                 {"main", "recurse"},
                                                 {"__libc_start_call_main", "main"}}));
  EXPECT_EQ(calls.size(), 7);
  EXPECT_EQ(row_of(whole["functions"], "_start")["total_samples"], 1);
  EXPECT_EQ(whole["events"][0]["stacks_cut_short"], 0);

  const Json cut = report_with_stack(2);
  EXPECT_EQ(calls_of(cut), (Calls{{"realigned", "leaf"}}));
  EXPECT_EQ(cut["events"][0]["stacks_cut_short"], 1);
  EXPECT_THAT(cut["warnings"].dump(), testing::HasSubstr("could not be unwound"));
}

INSTANTIATE_TEST_SUITE_P(
    Builds, Unwinding,
    testing::Values(Build{"X86", "x86_64", {"-O2"}},
                    Build{"X86DebugFrame", "x86_64", {"-O2", "-g", "-fno-asynchronous-unwind-tables"}},
                    Build{"X86NoTables", "x86_64", {"-O0", "-fno-asynchronous-unwind-tables"}},
                    Build{"Arm", "aarch64", {"-O2", "-fomit-frame-pointer"}},
                    Build{"ArmSignedReturns", "aarch64", {"-O2", "-mbranch-protection=standard"}}),
    testing::PrintToStringParamName());

TEST(FramePointers, TheLinkRegisterGivesTheCallerOfALeaf) {
  SKIP_WITHOUT_PROGRAM("aarch64-linux-gnu-gcc");
  const Scratch scratch;
  const std::string program = scratch / "capture";
  output_of({"aarch64-linux-gnu-gcc", "-O2", "-static", source_path("tests/symbolize/programs/capture.c"),
             "-o", program});
  const auto in = [&](const char* name, u64 offset) { return symbol_extent(program, name).start + offset; };
  MadeRecording made(
      "aarch64", {.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER, .sample_regs_user = 1 << 30});
  made.map_code(program);
  made.sample(in("leaf", 0), {3, PERF_CONTEXT_USER, in("leaf", 0), in("recurse", 8), PERF_SAMPLE_REGS_ABI_64,
                              in("realigned", 8)});
  // Once a function has saved the link register, that says nothing.
  made.sample(in("main", 16),
              {2, PERF_CONTEXT_USER, in("main", 16), PERF_SAMPLE_REGS_ABI_64, in("recurse", 8)});
  EXPECT_EQ(calls_of(report_json(made.save(scratch / "perf.data"))),
            (Calls{{"realigned", "leaf"}, {"recurse", "realigned"}}));
}

}  // namespace
}  // namespace temper::test
