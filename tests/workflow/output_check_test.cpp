#include "workflow/output_check.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "support/emulation.h"

namespace temper {
namespace {

using Outputs = std::vector<std::string_view>;

OutputCheck check_of(const Outputs& originals, const Outputs& tuned) {
  OutputCheck check(originals[0]);
  for (const std::string_view output : originals) check.add_original(output);
  for (const std::string_view output : tuned) check.add_tuned(output);
  return check;
}

bool passes(const Outputs& originals, const Outputs& tuned) {
  return check_of(originals, tuned).doubt_count() == 0;
}

TEST(OutputCheck, StableOutputMustBeEqualToTheByte) {
  EXPECT_TRUE(passes({"a\nb\n", "a\nb\n"}, {"a\nb\n"}));
  for (const char* wrong : {"", "a\n", "a\nb", "b\na\n", "a\nb\nb\n", "a\nc\n", "a \nb\n", "a\r\nb\n"}) {
    EXPECT_FALSE(passes({"a\nb\n", "a\nb\n"}, {wrong})) << wrong;
  }
  EXPECT_FALSE(passes({""}, {"\n"}));
}

TEST(OutputCheck, AResultIsCheckedOnALineThatVaries) {
  const Outputs originals = {"start\ntook 1.25 s, sum=42, at 0x7f10\n",
                             "start\ntook 1.31 s, sum=42, at 0x7e20\n"};
  EXPECT_TRUE(passes(originals, {"start\ntook 0.9 s, sum=42, at 0x7abc\n"}));
  EXPECT_EQ(check_of(originals, {"start\ntook 0.9 s, sum=43, at 0x7abc\n"}).describe_doubt(),
            "differs at line 2, where the original has \"took 1.25 s, sum=42, at 0x7f10\"");
  const Variation variation = check_of(originals, {}).variation();
  EXPECT_EQ(variation.words, 2);
  EXPECT_EQ(variation.lines, 1);
  EXPECT_EQ(variation.first_line, 2);
  EXPECT_EQ(variation.total_lines, 2);
}

TEST(OutputCheck, LinesAreCheckedWhenTheirOrderVaries) {
  const Outputs originals = {"t1 10\nt2 20\nt3 30\n", "t2 20\nt1 10\nt3 30\n"};
  EXPECT_TRUE(passes(originals, {"t3 30\nt2 20\nt1 10\n"}));
  EXPECT_FALSE(passes(originals, {"t3 30\nt2 10\nt1 20\n"}));
  EXPECT_FALSE(passes(originals, {"t3 30\nt2 20\n"}));
  EXPECT_TRUE(check_of(originals, {}).variation().line_order);
}

TEST(OutputCheck, ResultsAreCheckedAfterAVaryingNumberOfLines) {
  const Outputs originals = {"at 40%\nat 80%\nsum 42\n", "at 55%\nsum 42\n",
                             "at 30%\nat 60%\nat 90%\nsum 42\n"};
  EXPECT_TRUE(passes(originals, {"at 20%\nat 41%\nat 61%\nat 81%\nsum 42\n", "sum 42\n"}));
  EXPECT_FALSE(passes(originals, {"at 50%\nsum 43\n"}));
  EXPECT_FALSE(passes(originals, {"at 50%\n"}));
  EXPECT_FALSE(passes(originals, {"at 40%\nat 80%\nsum 42\ncorrupt heap\n"}));
}

TEST(OutputCheck, ALineThatWhollyVariesMayBeMissing) {
  EXPECT_TRUE(passes({"a b\nc d\n", "e\nf\n"}, {"g\n"}));
}

TEST(OutputCheck, BinaryOutputIsQuotedAsText) {
  EXPECT_EQ(check_of({std::string_view("\0\xff!", 3)}, {"other"}).describe_doubt(),
            R"(differs at line 1, where the original has "\x00\xff!")");
}

TEST(OutputCheck, InOutputThatIsMostlyNoiseOnlyAConstantDifferenceCounts) {
  const Outputs originals = {"a b c d\nend\n", "e-f-g-h\nend\n"};
  EXPECT_TRUE(passes(originals, {"end\na b c d\n", "i\nend\n"}));
  EXPECT_FALSE(passes(originals, {"i\nbad\n", "j\nbad\n"}));
}

TEST(OutputCheck, RandomNamesVary) {
  const Outputs originals = {"wrote /tmp/abc ok\n", "wrote /tmp/xyz ok\n"};
  EXPECT_TRUE(passes(originals, {"wrote /tmp/q1r ok\n"}));
  EXPECT_FALSE(passes(originals, {"wrote /tmp/q1r bad\n"}));
}

TEST(OutputCheck, ADifferenceInOnlySomeRunsStaysInDoubt) {
  const OutputCheck check =
      check_of({"sum 1 in 5 ms\n", "sum 1 in 6 ms\n"}, {"sum 1 in 7 ms\n", "sum 2 in 4 ms\n"});
  EXPECT_EQ(check.doubt_count(), 1);
  EXPECT_FALSE(check.always_differs());
}

TEST(OutputCheck, ChanceAgreementInAVaryingColumnIsExcusedButAConstantDifferenceIsNot) {
  const Outputs originals = {"1: 5 ms\n2: 5 ms\n", "1: 6 ms\n2: 5 ms\n"};
  EXPECT_TRUE(passes(originals, {"1: 5 ms\n2: 4 ms\n", "1: 5 ms\n2: 5 ms\n"}));
  EXPECT_FALSE(passes(originals, {"1: 5 ms\n2: 4 ms\n", "1: 5 ms\n2: 4 ms\n"}));
}

TEST(OutputCheck, FindsOneWrongWordAmongMoreVaryingLinesThanAreHeldAtOnce) {
  SKIP_IF_EMULATED("a million lines take minutes under qemu");
  const auto log = [](int time, int wrong_line) {
    std::string text;
    for (int i = 1; i <= 1100000; ++i) text += fmt::format("[{}] {}\n", time, i == wrong_line ? 0 : i);
    return text;
  };
  const std::string reference = log(1, 0);
  const OutputCheck check = check_of({reference, log(2, 0)}, {log(3, 1090000)});
  EXPECT_EQ(check.doubt_count(), 1);
  EXPECT_EQ(check.describe_doubt(), "differs at line 1090000, where the original has \"[1] 1090000\"");
}

TEST(TextChanges, AreEmptyOnlyForEqualTexts) {
  std::mt19937 random(1);
  const auto text = [&] {
    std::string result(random() % 9, ' ');
    for (char& letter : result) letter = "a1 \n\n"[random() % 5];
    return result;
  };
  for (int trial = 0; trial < 100000; ++trial) {
    const std::string first = text();
    const std::string second = text();
    ASSERT_EQ(find_changes(first, second).empty(), first == second) << first << '|' << second;
  }
}

}  // namespace
}  // namespace temper
