// Reports on what `perf record` has just recorded, against `perf report` and against what the program does.

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "report/reports.h"
#include "support/emulation.h"

namespace temper::test {
namespace {

using Counts = std::map<std::pair<std::string, std::string>, u64>;

// Versions of perf differ over the PLT stubs of system libraries, and show an address for what has no name.
std::string comparable(const std::string& file, const std::string& name) {
  const bool is_system_stub = file != "busy" && (name.find("plt") != name.npos || name == "_init");
  return name.starts_with("0x") || name.starts_with("0000") || is_system_stub ? "[unknown]" : name;
}

Counts our_counts(const Json& report) {
  Counts counts;
  for (const Json& row : report["functions"]) {
    const std::string file =
        std::filesystem::path(row["file"].is_null() ? "[unknown]" : row["file"]).filename();
    if (row["self_samples"] != 0) {
      counts[{file, comparable(file, row["name"])}] += row["self_samples"].get<u64>();
    }
  }
  return counts;
}

class FreshRecording : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_PROGRAM("perf");
    const Outcome trial = run(perf({"record", "-N", "-e", "cpu-clock", "-o", scratch_ / "trial", "true"}));
    if (trial.status != 0) GTEST_SKIP() << "perf may not record here: " << trial.err;
  }

  Arguments perf(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"perf", "--buildid-dir", scratch_ / "cache"});
    return arguments;
  }

  Json record(const Arguments& compiler_flags, const Arguments& perf_flags) {
    const auto compile = [&](Arguments command) {
      command.insert(command.begin(), compiler_flags.begin(), compiler_flags.end());
      command.insert(command.begin(), {"gcc", "-O2", "-g"});
      output_of(command);
    };
    compile({"-fPIC", "-shared", source_path("tests/report/programs/library.c"), "-o", library_});
    compile({source_path("tests/report/programs/busy.c"), library_, "-o", program_});
    Arguments command = perf({"record", "-e", "cpu-clock", "-c", "200000", "-m", "256", "-o", recording_});
    command.insert(command.end(), perf_flags.begin(), perf_flags.end());
    command.push_back(program_);
    output_of(command);
    return report_json(recording_);
  }

  Counts perf_counts() const {
    const std::string text =
        output_of(perf({"report", "-i", recording_, "--stdio", "--no-children", "--no-inline", "-g", "none",
                        "-q", "-t", "|", "-F", "sample,dso,sym"}));
    Counts counts;
    for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
      std::vector<std::string> cells = absl::StrSplit(line, '|');
      for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
      counts[{cells.at(1), comparable(cells.at(1), cells.at(2).substr(4))}] += std::stoull(cells[0]);
    }
    return counts;
  }

  void expect_same_counts_as_perf(const Json& report) const {
    const Counts counts = our_counts(report);
    EXPECT_EQ(counts, perf_counts());
    for (const char* name : {"bottom", "in_child", "after_exec", "in_handler"})
      EXPECT_TRUE(counts.contains({"busy", name})) << name;
    EXPECT_TRUE(counts.contains({"library.so", "library_work"}));
  }

  Scratch scratch_;
  std::string library_ = scratch_ / "library.so";
  std::string program_ = scratch_ / "busy";
  std::string recording_ = scratch_ / "perf.data";
};

constexpr const char* no_vdso = "qemu hides the host's vDSO, so its samples have no names";

u64 total_of(const Json& report, const std::string& function) {
  return row_of(report["functions"], function)["total_samples"];
}

TEST_F(FreshRecording, PlainSamplesOfFixedAddressProgram) {
  SKIP_IF_EMULATED(no_vdso);
  const Json report = record({"-fno-pie", "-no-pie"}, {});
  expect_same_counts_as_perf(report);
  EXPECT_EQ(report["processes"].size(), 2);
}

TEST_F(FreshRecording, FramePointerStacks) {
  SKIP_IF_EMULATED(no_vdso);
  const Json report = record({"-O0", "-fno-omit-frame-pointer"}, {"-g"});
  expect_same_counts_as_perf(report);
  // Six calls of it are on each of those stacks. A sample in a prologue skips only the innermost.
  EXPECT_NEAR(total_of(report, "recurse"), total_of(report, "bottom"), 2);
  EXPECT_GE(total_of(report, "main"), total_of(report, "bottom") + total_of(report, "call_out") / 2);
}

TEST_F(FreshRecording, DwarfStacksWithoutFramePointers) {
  SKIP_IF_EMULATED(no_vdso);
  const Json report = record({"-fomit-frame-pointer"}, {"--call-graph", "dwarf,16384", "-c", "500000"});
  expect_same_counts_as_perf(report);
  EXPECT_NEAR(total_of(report, "recurse"), total_of(report, "bottom"), 2);
  u64 under_main = 0;
  for (const char* name : {"bottom", "in_child", "after_exec", "in_handler", "call_out"})
    under_main += total_of(report, name);
  EXPECT_GE(total_of(report, "main"), under_main);
  EXPECT_GE(total_of(report, "call_out"), total_of(report, "library_work"));
  EXPECT_GE(samples_by_name(report["functions"], "total_samples")["_start"], total_of(report, "main"));
  EXPECT_LT(report["events"][0]["stacks_cut_short"], total_of(report, "main") / 2);

  u64 in_spin = 0;
  for (const char* name : {"bottom", "in_child", "after_exec", "in_handler"})
    in_spin += total_of(report, name);
  EXPECT_NEAR(row_of(report["inlined_functions"], "spin")["total_samples"], in_spin, 4);
  EXPECT_EQ(report_json(recording_, {"--threads", "1"}), report_json(recording_, {"--threads", "5"}));
}

TEST_F(FreshRecording, PidChoosesOneProcess) {
  const Json all = record({}, {"-e", "task-clock"});
  ASSERT_EQ(all["events"].size(), 2);
  std::map<std::string, u64> together;
  for (const Json& process : all["processes"]) {
    if (process["event"] != all["events"][0]["name"]) continue;
    const auto own = samples_by_name(report_json(recording_, {"--pid", process["pid"].dump()})["functions"]);
    EXPECT_NE(own.contains("in_child"), own.contains("bottom"));
    for (const auto& [name, samples] : own) together[name] += samples;
  }
  EXPECT_EQ(together, samples_by_name(all["functions"]));

  const Outcome nobody = run_temper({"report", "--pid", "1", recording_});
  EXPECT_EQ(nobody.status, 1);
  EXPECT_THAT(nobody.err, testing::HasSubstr("no samples of the chosen processes"));
}

}  // namespace
}  // namespace temper::test
