// Instrumented AArch64 programs count exactly: what the source dictates, and what qemu's trace shows.

#include "profile/load.h"
#include "rewrite/aarch64_harness.h"
#include "rewrite/fdata.h"

namespace temper::test {
namespace {

class AArch64ExactCounts : public testing::TestWithParam<Recipe> {};

TEST_P(AArch64ExactCounts, HoweverTheWorkIsRunOrEnded) {
  struct Manner {
    std::string name;
    u64 units;
    u64 works;
  };
  const Subject subject(GetParam());
  // Threads and processes that overlap get enough work to collide, were they to share counters.
  for (const Manner& manner : {Manner{"plain", 10, 1},
                               {"threads", 50000, 5},
                               {"short_threads", 10, 400},
                               {"fork", 50000, 4},
                               {"kill", 10, 1},
                               {"exceptions", 10, 5},
                               {"longjmp", 10, 5}}) {
    SCOPED_TRACE(manner.name);
    const std::string counts = subject.path(manner.name);
    subject.run(subject.instrument(counts), {manner.name, std::to_string(manner.units)});
    Fdata profile(subject.convert(counts));
    expect_work(profile, manner.works * manner.units);
  }
}

INSTANTIATE_TEST_SUITE_P(Links, AArch64ExactCounts,
                         testing::Values(Recipe{"counted.cpp", arm_gcc, "-O0"},
                                         Recipe{"counted.cpp", arm_gcc_armv8_0, "-O0 -static"}),
                         recipe_name);

using Counts = std::map<std::pair<u64, u64>, u64>;

// Whether the word at `from` is a branch, jump or call that can itself lead to `to`, within the program's
// text.
bool is_compared(const Program& program, u64 from, u64 to) {
  const FunctionId id = program.functions().containing(from);
  if (id == no_id || !program.symbol_name(id).starts_with("hot_") ||
      !program.elf().find_section(".text")->contains(to)) {
    return false;
  }
  const u32 word = load<u32>(program.elf().bytes_from(from).data());
  const bool is_call = (word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000;
  const bool is_jump = (word & 0xfc000000) == 0x14000000 || (word & 0xfffffc1f) == 0xd61f0000;
  const bool is_branch = (word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000;
  return (is_call && to != from + 4) || is_jump || is_branch;
}

Counts trace(const Subject& subject, const Program& program) {
  const std::string log = subject.path("trace");
  subject.run("-singlestep", {"-d", "exec,nochain", "-dfilter", "0x400000+0x100000", "-D", log,
                              subject.original(), "other"});
  Counts counts;
  std::ifstream file(log);
  u64 previous = 0;
  for (std::string line; std::getline(file, line);) {
    const u64 address = std::stoull(line.substr(line.find('/') + 1), nullptr, 16);
    if (is_compared(program, previous, address)) ++counts[{previous, address}];
    previous = address;
  }
  return counts;
}

class BesideQemu : public testing::TestWithParam<Recipe> {};

TEST_P(BesideQemu, EveryTransferIsCountedAsTraced) {
  const Subject subject(GetParam());
  const Program program(subject.original());
  subject.run(subject.instrument(), {"other"});
  Counts counted;
  for (const Transfer& transfer : load_profiles(program, Arguments{subject.counts()}).transfers) {
    if (transfer.count != 0 && is_compared(program, transfer.from, transfer.to)) {
      counted[{transfer.from, transfer.to}] = transfer.count;
    }
  }
  const Counts traced = trace(subject, program);
  ASSERT_GT(traced.size(), 5);
  EXPECT_THAT(counted, testing::ContainerEq(traced));
}

INSTANTIATE_TEST_SUITE_P(AArch64, BesideQemu,
                         testing::Values(Recipe{"switches.c", arm_gcc, "-O2 -no-pie"},
                                         Recipe{"switches.c", arm_clang, "-O2 -no-pie"},
                                         Recipe{"computed_goto.c", arm_gcc, "-O2 -no-pie"},
                                         Recipe{"calls.c", arm_gcc, "-O2 -static -Wl,-q"},
                                         Recipe{"calls.c", arm_clang,
                                                "-O2 -no-pie -mbranch-protection=standard"},
                                         Recipe{"aarch64/exclusive.S driver.c", arm_gcc, "-O2 -no-pie"}),
                         recipe_name);

}  // namespace
}  // namespace temper::test
