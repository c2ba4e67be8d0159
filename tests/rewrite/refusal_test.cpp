// Bad input gets one clear error, exit status 1, and no output file.

#include <gmock/gmock.h>

#include <algorithm>

#include "rewrite/harness.h"

namespace temper::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Returns the message.
std::string expect_refusal(Arguments command, const std::string& culprit) {
  SCOPED_TRACE(testing::PrintToString(command));
  const Scratch folder;
  command.insert(command.end(), {"-o", folder / (command[0] == "convert" ? "out.fdata" : "out")});
  const Outcome outcome = run_temper(command);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::StartsWith("temper: error: "));
  EXPECT_THAT(outcome.err, HasSubstr(culprit));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  EXPECT_TRUE(fs::is_empty(folder.path()));
  return outcome.err;
}

class Refusal : public testing::Test {
 protected:
  std::string file_with(std::string_view contents) const {
    write_file(subject.path("bad"), contents);
    return subject.path("bad");
  }

  void expect_binary_refused(const std::string& binary) const {
    expect_refusal({"instrument", binary, "--counts", subject.path("unused")}, binary);
    expect_refusal({"optimize", binary, "--shuffle", "1"}, binary);
    expect_refusal({"optimize", binary, "-p", counts}, binary);
    expect_refusal({"convert", binary, "-p", counts}, binary);
  }

  void expect_profile_refused(const std::string& profile) const {
    expect_refusal({"optimize", subject.original(), "-p", profile}, profile);
    expect_refusal({"convert", subject.original(), "-p", profile}, profile);
  }

  Subject subject{{"switches.c", gcc, "-O2"}};
  std::string counts = subject.train();
};

TEST_F(Refusal, TruncatedBinary) {
  const std::string whole = read_file(subject.original());
  for (const size_t size :
       {size_t{0}, size_t{3}, size_t{40}, size_t{200}, whole.size() / 2, whole.size() - 1}) {
    expect_binary_refused(file_with(whole.substr(0, size)));
  }
}

TEST_F(Refusal, ForeignBinary) {
  expect_binary_refused(file_with("#!/bin/sh\necho hello\n"));
  expect_binary_refused(subject.path("absent"));
  expect_binary_refused(subject.path(""));
  // The ELF class, byte order, type and machine: 32-bit, big-endian, an object file, and RISC-V.
  for (const auto& [offset, value] : {std::pair{4, 1}, {5, 2}, {16, 1}, {18, 243}}) {
    std::string bytes = read_file(subject.original());
    bytes[offset] = static_cast<char>(value);
    expect_binary_refused(file_with(bytes));
  }
}

TEST_F(Refusal, EmptyProfile) {
  expect_profile_refused(file_with(""));
  expect_profile_refused(file_with("\n"));
  expect_profile_refused(subject.path("absent"));
  fs::create_directory(subject.path("folder"));
  expect_profile_refused(subject.path("folder"));
}

TEST_F(Refusal, DamagedProfile) {
  expect_profile_refused(file_with(read_file(counts).substr(0, 20)));
  expect_profile_refused(file_with("1 main 0 1 main\n"));
  expect_profile_refused(file_with(read_file(subject.original())));
}

TEST_F(Refusal, AnotherProgramsProfile) {
  const Subject other({"calls.c", gcc, "-O2"});
  expect_profile_refused(other.train());
  expect_profile_refused(other.convert(other.counts()));
}

TEST_F(Refusal, AnotherBuildsCounts) { expect_profile_refused(Subject({"switches.c", gcc, "-O1"}).train()); }

TEST_F(Refusal, OutputThatIsTheInput) {
  const std::string before = read_file(subject.original());
  EXPECT_EQ(run_temper({"optimize", subject.original(), "-p", counts, "-o", subject.original()}).status, 1);
  EXPECT_EQ(run_temper({"optimize", subject.original(), "-p", counts, "-o", counts}).status, 1);
  EXPECT_EQ(
      run_temper({"instrument", subject.original(), "--counts", counts, "-o", subject.original()}).status, 1);
  EXPECT_TRUE(read_file(subject.original()) == before);
}

TEST(GoProgram, IsRefused) {
  const Subject go({"tiny.c go_sections.c", gcc, "-O2 -no-pie"});
  EXPECT_THAT(expect_refusal({"optimize", go.original(), "--shuffle", "1"}, go.original()), HasSubstr(" Go"));
  expect_refusal({"instrument", go.original(), "--counts", go.counts()}, go.original());
}

}  // namespace
}  // namespace temper::test
