// Properties of the rewritten file itself.

#include <gmock/gmock.h>

#include "binary/elf_file.h"
#include "rewrite/harness.h"

namespace temper::test {
namespace {

namespace fs = std::filesystem;

class RewrittenFile : public testing::TestWithParam<Recipe> {};

TEST_P(RewrittenFile, KeepsItsHardening) {
  const Subject subject(GetParam());
  const ElfFile before(subject.original());
  for (const std::string& rewritten : subject.every_rewrite()) {
    SCOPED_TRACE(rewritten);
    const ElfFile after(rewritten);
    for (const u32 type : {PT_GNU_STACK, PT_GNU_RELRO}) {
      ASSERT_NE(after.find_segment(type), nullptr) << type;
      EXPECT_EQ(after.find_segment(type)->p_flags, before.find_segment(type)->p_flags);
      EXPECT_EQ(after.find_segment(type)->p_memsz, before.find_segment(type)->p_memsz);
    }
    for (const Elf64_Phdr& segment : after.segments()) {
      EXPECT_NE(segment.p_flags & (PF_W | PF_X), PF_W | PF_X);
    }
  }
}

TEST_P(RewrittenFile, SurvivesTheDebugSplit) {
  const Subject subject(GetParam());
  const std::string objcopy = GetParam().toolchain.binutils_prefix + "objcopy";
  for (const std::string& rewritten : subject.every_rewrite()) {
    const std::string debug = rewritten + ".debug";
    output_of({objcopy, "--only-keep-debug", rewritten, debug});
    EXPECT_THAT(output_of({"llvm-nm", debug}), testing::HasSubstr(" hot_twice\n"));
    output_of({objcopy, "--strip-unneeded", "--add-gnu-debuglink=" + debug, rewritten});
    subject.expect_same_behaviour(rewritten);
  }
}

INSTANTIATE_TEST_SUITE_P(Links, RewrittenFile,
                         testing::Values(Recipe{"calls.c", gcc, "-O2 -g"},
                                         Recipe{"calls.c", gcc, "-O2 -g -fno-pie -static"},
                                         Recipe{"calls.c", clang, "-O2 -g -fno-pie -no-pie -fuse-ld=lld"}),
                         recipe_name);

// The function of each frame, at the first call of `stop`.
std::vector<std::string> frames_in_gdb(const std::string& program, const std::string& stop) {
  std::istringstream lines(
      output_of({"gdb", "-nx", "-batch", "-ex", "break " + stop, "-ex", "run", "-ex", "bt", program}));
  std::vector<std::string> names;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) continue;
    const size_t start = line.find(" in ") + 4;
    names.push_back(line.substr(start, line.find_first_of(". ", start) - start));
    if (names.back() == "main") break;
  }
  return names;
}

TEST(RewrittenStack, LooksTheSameInGdb) {
  SKIP_WITHOUT_PROGRAM("gdb");
  const Subject subject({"backtrace.c", gcc, "-O2"});
  const std::vector<std::string> expected = frames_in_gdb(subject.original(), "hot_depth");
  ASSERT_THAT(expected, testing::ElementsAre("hot_depth", "hot_shrink_wrapped", "main"));
  for (const std::string& rewritten : subject.every_rewrite()) {
    EXPECT_EQ(frames_in_gdb(rewritten, "hot_depth"), expected) << rewritten;
  }
}

TEST(RewrittenSize, ASmallFileStaysSmall) {
  for (const char* flags : {"-O2", "-O2 -fno-pie -no-pie"}) {
    const Subject subject({"tiny.c", gcc, flags});
    for (const std::string& rewritten : subject.every_rewrite()) {
      EXPECT_TRUE(moved_functions(rewritten).at("main")) << rewritten;
      EXPECT_LT(fs::file_size(rewritten), fs::file_size(subject.original()) + (32 << 10)) << rewritten;
    }
  }
}

TEST(RewrittenBytes, AreTheSameAtAnyThreadCount) {
  const Subject subject({"exceptions.cpp", gcc, "-O2 -static"});
  const std::string input = read_file(subject.original());
  const std::vector<Arguments> commands = {{"optimize", "-p", subject.train()},
                                           {"optimize", "--shuffle", "5"},
                                           {"instrument", "--counts", subject.counts()},
                                           {"convert", "-p", subject.counts()}};
  for (const Arguments& command : commands) {
    const auto output_with = [&](const char* threads) {
      const std::string output = subject.path(command[0] == "convert" ? "out.fdata" : "out");
      temper_output(
          {command[0], subject.original(), command[1], command[2], "-o", output, "--threads", threads});
      return read_file(output);
    };
    const std::string first = output_with("1");
    for (const char* threads : {"1", "2", "7"}) {
      EXPECT_TRUE(output_with(threads) == first) << command[0] << ' ' << command[1] << " on " << threads;
    }
  }
  EXPECT_TRUE(read_file(subject.original()) == input);
}

TEST(RewrittenBytes, DependOnTheSeed) {
  const Subject subject({"switches.c", gcc, "-O2"});
  const auto code_of = [](const std::string& program) {
    const ElfFile elf(program);
    return std::string(as_text(elf.contents(*elf.find_section(".temper.text"))));
  };
  EXPECT_TRUE(code_of(subject.shuffle(1)) != code_of(subject.shuffle(2)));
}

}  // namespace
}  // namespace temper::test
