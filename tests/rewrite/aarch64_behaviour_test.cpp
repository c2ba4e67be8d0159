// AArch64 programs, rewritten in every way, behave under qemu as their originals do.

#include <gmock/gmock.h>

#include <csignal>

#include "binary/elf_file.h"
#include "rewrite/aarch64_harness.h"

namespace temper::test {
namespace {

class AArch64Behaviour : public testing::TestWithParam<Recipe> {};

TEST_P(AArch64Behaviour, IsUnchanged) { Subject(GetParam()).expect_every_rewrite_to_work(); }

const std::string protect = "-O2 -mbranch-protection=standard";
// For a program that has aarch64/start.S among its sources.
const std::string enforce_bti = protect + " -nostartfiles -Wl,-z,force-bti";

const std::vector<Recipe> portable = {
    {"switches.c", arm_gcc, "-O0"},
    {"switches.c", arm_gcc_armv8_0, "-O2 -Wl,-q"},
    {"switches.c", arm_gcc, "-Os -mcmodel=tiny"},
    {"switches.c", arm_clang, "-O0 -fno-pie -no-pie"},
    {"switches.c", arm_clang, "-O2 -fuse-ld=lld"},
    {"switches.c", arm_clang, "-Oz -static -fuse-ld=lld -Wl,-q"},
    {"computed_goto.c", arm_gcc, "-O2"},
    {"computed_goto.c", arm_gcc, "-O0 -fno-pie -no-pie"},
    {"computed_goto.c", arm_clang, "-O2 -fuse-ld=lld -static-pie -Wl,--pack-dyn-relocs=relr"},
    {"sparse_labels.c", arm_gcc, "-O2"},
    {"sparse_labels.c", arm_clang, "-O2 -fno-pie -no-pie"},
    {"section_bounds.c", arm_gcc, "-O2"},
    {"calls.c", arm_gcc, "-O2"},
    {"calls.c", arm_gcc, "-O2 -fno-pie -no-pie -Wl,-q"},
    {"calls.c", arm_gcc, "-O2 -fno-pie -no-pie -mcmodel=large -Wl,-q"},
    {"calls.c", arm_clang, "-O2 -fno-pie -no-pie -mcmodel=large -Wl,-q"},
    {"calls.c", arm_clang, "-Oz -fuse-ld=mold"},
    {"exceptions.cpp", arm_gcc_armv8_0, "-O2 -static"},
    {"exceptions.cpp", arm_clang, "-O2 -fuse-ld=lld"},
    {"backtrace.c", arm_gcc, "-O2"},
    {"long_jumps.c", arm_clang, "-O2 -static"},
    {"throwing_handler.cpp", arm_gcc, "-O2 -fnon-call-exceptions"},
    {"ifuncs.c", arm_gcc, "-O2 -Wl,-z,lazy"},
    {"ifuncs.c", arm_gcc, "-O2 -static-pie"},
    {"linking.c", arm_gcc, "-O2 -fPIC", "library.c"},
    {"linking.c", arm_gcc, "-O2 -fPIC -mtls-dialect=trad -Wl,--no-relax", "library.c"},
    {"processes.c", arm_gcc_armv8_0, "-O2 -static"},
};

const std::vector<Recipe> branch_protection = {
    {"switches.c aarch64/start.S", arm_gcc, enforce_bti},
    {"switches.c aarch64/start.S", arm_clang, enforce_bti},
    {"computed_goto.c aarch64/start.S", arm_gcc, enforce_bti},
    {"computed_goto.c aarch64/start.S", arm_clang, enforce_bti},
    {"computed_goto.c aarch64/start.S", arm_gcc, enforce_bti + " -freorder-blocks-and-partition -Wl,-x"},
    {"aarch64/adjacent_labels.S driver.c aarch64/start.S", arm_gcc, enforce_bti},
    {"calls.c aarch64/start.S", arm_gcc, enforce_bti},
    {"calls.c aarch64/start.S", arm_clang, enforce_bti + " -fuse-ld=lld"},
    {"long_jumps.c aarch64/start.S", arm_gcc, enforce_bti},
    {"aarch64/start.S exceptions.cpp", arm_gcc, enforce_bti},
    {"exceptions.cpp", arm_gcc, "-O2 -mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a"},
    {"exceptions.cpp", arm_clang, protect},
    {"backtrace.c", arm_clang, "-O2 -mbranch-protection=pac-ret+b-key"},
    {"cancellation.cpp", arm_gcc, protect},
};

const std::vector<Recipe> hazards = {
    {"aarch64/short_reach.S driver.c", arm_gcc, "-O2"},
    {"aarch64/short_reach.S driver.c", arm_gcc, "-O2 -fno-pie -no-pie -Wl,-q"},
    {"aarch64/tables.S driver.c", arm_gcc_armv8_0, "-O2"},
    {"aarch64/live_state.S driver.c", arm_gcc, "-O2"},
    {"aarch64/live_state.S driver.c", arm_clang, "-O2 -DDESCRIPTOR -fuse-ld=mold -Wl,--no-relax"},
    {"aarch64/traps.S driver.c aarch64/step_over.c", arm_gcc, "-O2"},
    {"aarch64/exclusive.S driver.c", arm_gcc_armv8_0, "-O2"},
    {"aarch64/errata.S driver.c", arm_gcc, "-O2 -Wl,--fix-cortex-a53-843419=adrp"},
    {"aarch64/errata.S driver.c", arm_gcc, "-O2 -Wl,--fix-cortex-a53-843419=adr"},
    {"aarch64/errata.S driver.c", arm_clang, "-O2 -fuse-ld=lld -Wl,--fix-cortex-a53-843419"},
    // Without stack-clash protection, GCC 12's own output cannot unwind these frames.
    {"aarch64/scalable.cpp", arm_gcc,
     "-O2 -march=armv8.2-a+sve -fno-omit-frame-pointer -fstack-clash-protection"},
    {"aarch64/scalable.cpp", arm_clang, "-O2 -march=armv8.2-a+sve"},
    {"aarch64/streaming.S driver.c", arm_gcc, "-O2"},
    {"calls.c", arm_gcc_on("gcc 16k", qemu_newest + " -p 16384"), "-O2"},
    {"calls.c", arm_gcc_on("gcc 64k", qemu_newest + " -p 65536"), "-O2 -static"},
};

// The new code is more than 128 MiB from the old.
const std::vector<Recipe> far = {
    {"calls.c aarch64/start.S aarch64/large_data.c", arm_gcc, enforce_bti},
    {"computed_goto.c aarch64/large_data.c", arm_clang, "-O2"},
    {"aarch64/large_data.c exceptions.cpp", arm_gcc, "-O2 -static"},
    {"aarch64/live_state.S driver.c aarch64/large_data.c", arm_gcc, "-O1"},
    {"aarch64/traps.S driver.c aarch64/step_over.c aarch64/large_data.c", arm_gcc, "-O1"},
    {"aarch64/errata.S driver.c aarch64/large_data.c", arm_gcc, "-O2"},
};

INSTANTIATE_TEST_SUITE_P(Portable, AArch64Behaviour, testing::ValuesIn(portable), recipe_name);
INSTANTIATE_TEST_SUITE_P(Protected, AArch64Behaviour, testing::ValuesIn(branch_protection), recipe_name);
INSTANTIATE_TEST_SUITE_P(Hazards, AArch64Behaviour, testing::ValuesIn(hazards), recipe_name);
INSTANTIATE_TEST_SUITE_P(Far, AArch64Behaviour, testing::ValuesIn(far), recipe_name);

// Without this, the tests above would say nothing about landing markers.
TEST(AArch64, BtiIsEnforcedInOldAndNewCode) {
  const Subject subject({"aarch64/unmarked.c aarch64/start.S", arm_gcc, enforce_bti});
  for (const std::string& program : {subject.original(), subject.shuffle(1)}) {
    EXPECT_EQ(subject.run(program, {}).status, 128 + SIGILL) << program;
  }
}

TEST(AArch64, CodeMaySpanMoreThanAJumpReaches) {
  const Subject subject({"aarch64/vast.S driver.c", arm_gcc, "-O2"});
  // The assembler marks what .fill writes as data.
  output_of({"aarch64-linux-gnu-objcopy", "--strip-symbol=$d", subject.original()});
  const std::string shuffled = subject.shuffle(1);
  ASSERT_GT(ElfFile(shuffled).find_section(".temper.text")->sh_size, 128 << 20);
  for (const std::string& rewritten :
       {shuffled, subject.optimize(subject.train()), subject.path("instrumented")}) {
    EXPECT_TRUE(moved_functions(rewritten).at("hot_70"));
    subject.expect_same_behaviour(rewritten);
  }
}

// With 128 MiB less a little between them, only the finished copies show that they do not fit.
TEST(AArch64, CopiesThatJustDoNotFitNearbyAreMadeAgain) {
  const Subject subject({"aarch64/tables.S driver.c aarch64/large_data.c", arm_gcc, "-O2 -DSIZE=0x7fa0000"});
  const ElfFile original(subject.original());
  const std::string shuffled = subject.shuffle(1);
  const u64 old_code = original.find_section(".text")->sh_addr;
  ASSERT_LT(original.image_end(), 128 << 20);
  ASSERT_GT(ElfFile(shuffled).image_end() - old_code, 128 << 20);
  subject.expect_moved_as_named(shuffled);
  subject.expect_same_behaviour(shuffled);
}

}  // namespace
}  // namespace temper::test
