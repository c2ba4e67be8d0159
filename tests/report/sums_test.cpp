// Exact sums, from samples whose stacks the tests choose.

#include <gmock/gmock.h>

#include "report/labels.h"
#include "report/made_recording.h"
#include "report/reports.h"

namespace temper::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using Samples = std::map<std::string, u64>;

constexpr u64 shift = 0x7f0000000000;
constexpr u64 user = PERF_CONTEXT_USER;

class Sums : public testing::Test {
 protected:
  Sums() {
    output_of({"gcc", "-O0", "-g", "-shared", "-fPIC", source_path("tests/symbolize/programs/small.c"), "-o",
               binary_});
  }

  MadeRecording start(const perf_event_attr& attribute = {}) const {
    MadeRecording made("x86_64", attribute);
    made.map_code(binary_, shift);
    return made;
  }
  u64 in(const std::string& function) const { return shift + symbol_extent(binary_, function).start + 4; }
  // The return address of a call that is the function's last instruction.
  u64 after(const std::string& function) const {
    const Extent extent = symbol_extent(binary_, function);
    return shift + extent.start + extent.size;
  }

  Scratch scratch_;
  std::string binary_ = scratch_ / "small.so";
  std::string path_ = scratch_ / "perf.data";
};

TEST_F(Sums, AFullDiskIsBlamedOnStandardOutput) {
  MadeRecording made = start();
  made.sample(in("inner"));
  const Outcome full =
      run({"sh", "-c", R"(stdbuf -o0 "$0" report "$1" >/dev/full)", temper_program(), made.save(path_)});
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("standard output: cannot write to it: No space"));
}

TEST_F(Sums, RecursionCountsOnceAndCallersAreChargedForTheCall) {
  MadeRecording made = start({.sample_type = PERF_SAMPLE_CALLCHAIN});
  made.sample(in("inner"),
              {6, user, in("inner"), after("middle"), after("outer"), after("middle"), after("outer")}, 30);
  made.sample(in("middle"), {4, user, in("middle"), after("middle"), after("outer")}, 10);
  const Json report = report_json(made.save(path_));
  EXPECT_EQ(samples_by_name(report["functions"]), (Samples{{"inner", 1}, {"middle", 1}}));
  EXPECT_EQ(samples_by_name(report["functions"], "total_period"),
            (Samples{{"inner", 30}, {"middle", 40}, {"outer", 40}}));
  EXPECT_EQ(report["files"][0]["total_samples"], 2);
  EXPECT_EQ(report["source_files"][0]["total_samples"], 2);
  EXPECT_EQ(row_of(report["calls"], "outer", "caller")["samples"], 2);

  const std::string text = temper_output({"report", path_});
  EXPECT_THAT(text,
              ContainsRegex("75.00% +75.00% +1  small.so  inner\n +25.00% +100.00% +1  small.so  middle\n"));
  EXPECT_THAT(text, HasSubstr("small.so    from middle"));
}

TEST_F(Sums, FramePointersThatLeadNowhereAreReported) {
  MadeRecording made = start({.sample_type = PERF_SAMPLE_CALLCHAIN});
  made.sample(in("inner"), {3, user, in("inner"), after("middle")});
  EXPECT_EQ(run_temper({"report", made.save(path_)}).err, "");
  made.sample(in("inner"), {4, user, in("inner"), 0x1234, 0x5678});
  made.sample(in("inner"), {2, user, in("inner")});
  EXPECT_THAT(run_temper({"report", made.save(path_)}).err,
              HasSubstr("2 of 3 call stacks lead to no caller"));
}

TEST_F(Sums, LbrCallStacksGiveTheCallers) {
  MadeRecording made = start({.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
                              .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK});
  // The frame-pointer chain beside it is wrong, as it is in code without frame pointers.
  made.sample(in("inner"), {3, user, in("inner"), in("hidden"), 2, in("middle"), in("inner"), 0, in("outer"),
                            in("middle"), 0});
  const Json report = report_json(made.save(path_));
  EXPECT_EQ(report["events"][0]["call_stacks"], "LBR");
  EXPECT_EQ(samples_by_name(report["functions"], "total_samples"),
            (Samples{{"inner", 1}, {"middle", 1}, {"outer", 1}}));
}

TEST_F(Sums, BranchHistoryIsNotACallStack) {
  MadeRecording made =
      start({.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = PERF_SAMPLE_BRANCH_ANY});
  made.sample(in("inner"), {1, in("middle"), in("inner"), 0});
  EXPECT_EQ(samples_by_name(report_json(made.save(path_))["functions"], "total_samples"),
            (Samples{{"inner", 1}}));
}

TEST_F(Sums, EveryTableAddsUpToTheEventWithARowForTheUnattributed) {
  MadeRecording made = start();
  const Extent inner = symbol_extent(binary_, "inner");
  for (u64 i = 0; i < inner.size; ++i) made.sample(shift + inner.start + i);
  for (const u64 nowhere : {0x1000, 0x2000}) made.sample(nowhere);
  const Json report = report_json(made.save(path_));
  for (const char* table : {"files", "functions", "source_files", "lines"}) {
    u64 sum = 0;
    for (const Json& row : report[table]) sum += row["self_samples"].get<u64>();
    EXPECT_EQ(sum, inner.size + 2) << table;
  }
  EXPECT_EQ(samples_by_name(report["functions"]), (Samples{{"inner", inner.size}, {"[unknown]", 2}}));

  // Inlined code is charged to its own line, and adds to the total of the line that it was inlined at.
  const Json folded = row_of(report["lines"], "folded", "function");
  EXPECT_EQ(folded["line"], 3);
  EXPECT_EQ(folded["self_samples"], row_of(report["inlined_functions"], "folded")["self_samples"]);
  EXPECT_EQ(row_of(report["lines"], "inner", "function")["total_samples"], inner.size);

  const Json flat = report_json(path_, {"--no-inline"});
  EXPECT_THAT(flat["inlined_functions"], testing::IsEmpty());
  EXPECT_EQ(flat["functions"], report["functions"]);
}

TEST_F(Sums, RowsBeyondTheLimitAreSummed) {
  MadeRecording made = start();
  for (const char* name : {"inner", "inner", "middle", "outer"}) made.sample(in(name));
  const std::string text = temper_output({"report", made.save(path_), "--rows", "1"});
  EXPECT_THAT(text, ContainsRegex("50.00% +2  small.so  inner\n +50.00% +2  2 more\n"));
  EXPECT_EQ(report_json(path_, {"--rows", "2"})["functions"].size(), 2);
}

TEST_F(Sums, NamesStayText) {
  const std::string name = "evil\x1b[2J\"\xff";
  output_of({"objcopy", "--redefine-sym", "hidden=" + name, binary_, scratch_ / "renamed.so"});
  MadeRecording made;
  made.map_code(scratch_ / "renamed.so", shift);
  made.sample(in("hidden"));
  const std::string text = temper_output({"report", made.save(path_)});
  EXPECT_THAT(text, HasSubstr("evil\\x1b[2J\""));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_EQ(report_json(path_)["functions"][0]["name"], "evil\x1b[2J\"\xef\xbf\xbd");
}

TEST(Labels, LongNamesLoseTheLeastTellingPartFirst) {
  const std::string name =
      "(anonymous namespace)::Map<int, Key<char> >::operator<<(std::vector<int> const&) const";
  EXPECT_EQ(report::shorten(name, 100), name);
  EXPECT_EQ(report::shorten(name, 60), "(anonymous)::Map<int, Key<char> >::operator<<(...) const");
  EXPECT_EQ(report::shorten(name, 50), "(anonymous)::Map<...>::operator<<(...) const");
  EXPECT_EQ(report::shorten(name, 24), "...operator<<(...) const");
}

TEST(SharedRecordings, EachGivesEverySampleOrAClearRefusal) {
  const std::string folder = shared_path("recordings/perf");
  SKIP_WITHOUT_FILE(folder);
  size_t reported = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string path = entry.path();
    if (!entry.is_regular_file() || !read_file(path).starts_with("PERFILE2")) continue;
    SCOPED_TRACE(path);
    const Outcome text = run_temper({"report", path});
    if (text.status != 0) {
      EXPECT_EQ(text.status, 1);
      EXPECT_THAT(text.err, ContainsRegex("error: .*(Intel PT|CoreSight|no samples|no event).*; "));
      continue;
    }
    u64 samples = 0;
    const Json report = report_json(path);
    for (const Json& row : report["functions"]) samples += row["self_samples"].get<u64>();
    EXPECT_GE(samples, Json::parse(temper_output({"inspect", path, "--json"}))["sample_records"].get<u64>());
    EXPECT_LE(report["warnings"].size(), 12);
    ++reported;
  }
  EXPECT_GE(reported, 35);
}

}  // namespace
}  // namespace temper::test
