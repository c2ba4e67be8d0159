// Builds each program in several ways, rewrites it in every way, and compares what it does with the original.
// The tables cover each compiler, optimization level, linker and kind of executable, but not every
// combination.

#include "binary/elf_file.h"
#include "rewrite/harness.h"

namespace temper::test {
namespace {

class Behaviour : public testing::TestWithParam<Recipe> {};

TEST_P(Behaviour, IsUnchanged) { Subject(GetParam()).expect_every_rewrite_to_work(); }

// -Wl,-q is --emit-relocs.
const std::vector<Recipe> indirect_jumps = {
    {"switches.c", gcc, "-O0"},
    {"switches.c", gcc, "-O2 -Wl,-q"},
    {"switches.c", gcc, "-O3 -fno-pie -no-pie -fcf-protection"},
    {"switches.c", gcc, "-Os -static-pie"},
    {"switches.c", clang, "-O0 -fno-pie -no-pie -fuse-ld=lld"},
    {"switches.c", clang, "-O2 -fuse-ld=mold -fcf-protection"},
    {"switches.c", clang, "-Os -fno-pie -static -fuse-ld=lld -Wl,-q"},
    {"computed_goto.c", gcc, "-O0 -fno-pie -no-pie"},
    {"computed_goto.c", gcc, "-O2"},
    {"computed_goto.c", gcc, "-O2 -fcf-protection -Wl,-z,pack-relative-relocs"},
    {"computed_goto.c", gcc, "-O3 -fno-pie -no-pie -Wl,-q"},
    {"computed_goto.c", clang, "-O2 -fuse-ld=lld -Wl,-q"},
    {"computed_goto.c", clang, "-Os -static-pie -fuse-ld=lld -Wl,--pack-dyn-relocs=relr"},
    {"sparse_labels.c", gcc, "-O2 -fno-pie -no-pie"},
    {"sparse_labels.c", gcc, "-O2"},
    {"sparse_labels.c", clang, "-O2 -fno-pie -no-pie"},
};

const std::vector<Recipe> calls = {
    {"calls.c", gcc, "-O0 -fuse-ld=mold"},
    {"calls.c", gcc, "-O2 -Wl,-q"},
    {"calls.c", gcc, "-O2 -fno-pie -no-pie -Wl,-q"},
    {"calls.c", gcc, "-Os -fno-pie -no-pie"},
    {"calls.c", gcc, "-O3 -fno-plt -fcf-protection -rdynamic"},
    {"calls.c", clang, "-Os -fuse-ld=lld"},
    {"calls.c", clang, "-O3 -fno-pie -static -fuse-ld=mold"},
};

const std::vector<Recipe> unwinding = {
    {"exceptions.cpp", gcc, "-O0"},
    {"exceptions.cpp", gcc, "-O2 -Wl,-q"},
    {"exceptions.cpp", gcc, "-O2 -fno-pie -static"},
    {"exceptions.cpp", gcc, "-O3 -static-pie -fcf-protection"},
    {"exceptions.cpp", gcc, "-Os -fno-pie -no-pie -fuse-ld=mold"},
    {"exceptions.cpp", clang, "-O2 -stdlib=libc++ -fuse-ld=lld"},
    {"exceptions.cpp", clang, "-O2 -stdlib=libc++ -static -fuse-ld=lld"},
    {"exceptions.cpp", clang, "-Os -fno-pie -static -fuse-ld=lld -Wl,-q"},
    {"backtrace.c", gcc, "-O2"},
    {"backtrace.c", gcc, "-O2 -static"},
    {"backtrace.c", clang, "-O3 -fno-omit-frame-pointer -fuse-ld=mold"},
    {"cancellation.cpp", gcc, "-O2 -fcf-protection"},
    {"cancellation.cpp", clang, "-O2 -static"},
    {"long_jumps.c", gcc, "-O2 -fcf-protection -D_FORTIFY_SOURCE=2"},
    {"long_jumps.c", clang, "-Os -static-pie"},
    {"throwing_handler.cpp", gcc, "-O2 -fnon-call-exceptions"},
    {"throwing_handler.cpp", gcc, "-O2 -fnon-call-exceptions -static"},
};

const std::vector<Recipe> linking = {
    {"section_bounds.c", gcc, "-O2"},
    {"ifuncs.c", gcc, "-O2 -Wl,-z,lazy"},
    {"ifuncs.c", gcc, "-O2 -fno-pie -static"},
    {"ifuncs.c", gcc, "-Os -static-pie -Wl,-z,pack-relative-relocs"},
    {"ifuncs.c", clang, "-O2 -fno-pie -no-pie -fuse-ld=lld -Wl,-z,lazy,-q"},
    {"calls.c", gcc, "-O2 -Wl,-z,pack-relative-relocs,-z,now"},
    {"calls.c", gcc, "-O2 -Wl,-z,pack-relative-relocs,-Ttext-segment=0x800000"},
    {"calls.c", clang, "-O2 -fuse-ld=lld -Wl,--image-base=0x800000"},
    {"calls.c", gcc, "-O2 -Wl,-z,noseparate-code,-z,norelro,--build-id=none"},
    {"linking.c", gcc, "-O2 -fPIC -Wl,-q", "library.c"},
    {"linking.c", gcc, "-O2 -fPIC -mtls-dialect=gnu2 -fuse-ld=mold", "library.c"},
    {"linking.c", gcc, "-O0 -fno-pie -no-pie", "library.c"},
    {"linking.c", gcc, "-O2 -fPIC -fuse-ld=mold -Wl,--no-relax", "library.c"},
    {"linking.c", clang, "-O2 -fPIC -fuse-ld=lld -Wl,-q", "library.c"},
};

const std::vector<Recipe> processes = {
    {"processes.c", gcc, "-O2"},
    {"processes.c", clang, "-O2 -static -fuse-ld=lld"},
};

const std::vector<Recipe> x86_64 = {
    {"x86_64/entries.S driver.c", gcc, "-O2"},
    {"x86_64/entries.S driver.c", gcc, "-O2 -no-pie -fuse-ld=lld -Wl,-q"},
    {"x86_64/live_state.S driver.c", gcc, "-O2"},
    {"x86_64/not_code.S driver.c", gcc, "-O2"},
    {"x86_64/not_code.S driver.c", gcc, "-O2 -no-pie -Wl,-q"},
    {"x86_64/encodings.S driver.c", gcc, "-O2"},
    {"x86_64/encodings.S driver.c", gcc, "-O2 -no-pie -fuse-ld=mold -Wl,-q"},
    {"x86_64/breakpoint.c", gcc, "-O2"},
    {"x86_64/type_hash.S driver.c", gcc, "-O2"},
    {"x86_64/single_step.c", gcc, "-O2"},
    {"x86_64/single_step.c", clang, "-O2"},
};

INSTANTIATE_TEST_SUITE_P(IndirectJumps, Behaviour, testing::ValuesIn(indirect_jumps), recipe_name);
INSTANTIATE_TEST_SUITE_P(Calls, Behaviour, testing::ValuesIn(calls), recipe_name);
INSTANTIATE_TEST_SUITE_P(Unwinding, Behaviour, testing::ValuesIn(unwinding), recipe_name);
INSTANTIATE_TEST_SUITE_P(Linking, Behaviour, testing::ValuesIn(linking), recipe_name);
INSTANTIATE_TEST_SUITE_P(Processes, Behaviour, testing::ValuesIn(processes), recipe_name);
INSTANTIATE_TEST_SUITE_P(X86, Behaviour, testing::ValuesIn(x86_64), recipe_name);

// Code that depends on its own layout, or hides its control flow. The rewriter may leave any of it in place,
// or refuse the file, but must not break it.
class Treacherous : public testing::TestWithParam<Recipe> {};

TEST_P(Treacherous, IsRefusedOrUnchanged) {
  const Subject subject(GetParam());
  const std::string output = subject.path("rewritten");
  for (Arguments command :
       {Arguments{"optimize", "--shuffle", "1"}, Arguments{"instrument", "--counts", subject.counts()}}) {
    command.insert(command.end(), {"-o", output, subject.original()});
    const Outcome outcome = run_temper(command);
    if (outcome.status == 0) {
      subject.expect_same_behaviour(output);
    } else {
      EXPECT_EQ(outcome.status, 1) << outcome.err;
    }
  }
}

const std::vector<Recipe> treacherous = {
    {"switches.c", clang, "-O2 -mspeculative-load-hardening"},
    {"calls.c", clang, "-O2 -mspeculative-load-hardening -fno-pie -no-pie -s"},
    {"calls.c", clang, "-O2 -mretpoline"},
    {"computed_goto.c", gcc, "-O2 -mindirect-branch=thunk-inline -mfunction-return=thunk"},
    {"computed_goto.c", gcc, "-O2 -fsplit-stack -fuse-ld=gold"},
    {"computed_goto.c", gcc, "-O2 -fsplit-stack -fuse-ld=gold -s"},
    {"calls.c", gcc, "-O2 -fpatchable-function-entry=7,2"},
    {"switches.c", gcc, "-O2 -mcmodel=large"},
    {"exceptions.cpp", clang, "-O2 -fbasic-block-sections=all"},
};

INSTANTIATE_TEST_SUITE_P(Unusual, Treacherous, testing::ValuesIn(treacherous), recipe_name);

// Link-time relocations do nothing at run time, so a linker or a later tool can leave them wrong unnoticed.
void falsify_link_time_relocations(const std::string& program) {
  std::string bytes = read_file(program);
  int falsified = 0;
  const ElfFile elf(program);
  for (const Section& section : elf.sections()) {
    if (section.sh_type != SHT_RELA || section.is_loaded()) continue;
    for (const Elf64_Rela& relocation : elf.entries<Elf64_Rela>(section)) {
      Elf64_Rela wrong = relocation;
      if (++falsified % 2 == 0) {
        wrong.r_addend += 3;
      } else {
        wrong.r_offset -= 1;
      }
      store(reinterpret_cast<u8*>(&bytes[elf.offset_of(&relocation)]), wrong);
    }
  }
  ASSERT_GT(falsified, 0);
  write_file(program, bytes);
}

TEST(WrongRelocations, DoNotMisleadJumpTableRecovery) {
  const Subject subject({"switches.c", gcc, "-O2 -Wl,-q"});
  falsify_link_time_relocations(subject.original());
  subject.expect_every_rewrite_to_work();
}

// A function that a false relocation seems to point into may rightly stay where it is.
TEST(WrongRelocations, DoNotSplitAFunctionsAddress) {
  const Subject subject({"calls.c", gcc, "-O2 -fno-pie -no-pie -Wl,-q"});
  falsify_link_time_relocations(subject.original());
  for (const std::string& rewritten : subject.every_rewrite()) {
    EXPECT_TRUE(moved_functions(rewritten).at("hot_is_twice"));
    subject.expect_same_behaviour(rewritten);
  }
}

}  // namespace
}  // namespace temper::test
