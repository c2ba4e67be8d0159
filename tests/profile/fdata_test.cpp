#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "rewrite/harness.h"

namespace temper::test {
namespace {

using testing::HasSubstr;

class FdataText : public testing::Test {
 protected:
  Outcome convert(std::string_view text) const {
    write_file(subject.path("in.fdata"), text);
    Outcome outcome = run_temper(
        {"convert", subject.original(), "-p", subject.path("in.fdata"), "-o", subject.path("out.fdata")});
    if (outcome.status == 0) outcome.out = read_file(subject.path("out.fdata"));
    return outcome;
  }

  const Subject subject{{"switches.c", gcc, "-O2"}};
  const std::string clean = read_file(subject.convert(subject.train()));
};

TEST_F(FdataText, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& text :
       {clean, absl::StrReplaceAll(clean, {{"\n", "\r\n"}}), "\xef\xbb\xbf" + clean,
        absl::StrReplaceAll(clean, {{"\n", " \n\n"}}), absl::StrReplaceAll(clean, {{" ", "\t"}}),
        clean.substr(0, clean.size() - 1), clean + "4 main 18 4 table 0 3\n"}) {
    const Outcome outcome = convert(text);
    EXPECT_EQ(outcome.out, clean);
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_F(FdataText, NamesTheLineOfAMalformedCount) {
  for (const std::string count : {"1,000", "1.5", "-1", "9223372036854775808", ""}) {
    const Outcome outcome = convert("\n0 [unknown] 0 1 main 0 0 " + count + "\n");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("in.fdata: line 2: expected a count"));
  }
}

TEST_F(FdataText, SumsStopAtTheLargestCount) {
  const std::string line = "0 [unknown] 0 1 main 0 0 9223372036854775807\n";
  EXPECT_THAT(convert(line + line).out, testing::StartsWith(line));
}

}  // namespace
}  // namespace temper::test
