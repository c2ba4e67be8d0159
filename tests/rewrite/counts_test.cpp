// Instrumented counts are exact: they equal what the source dictates, and what callgrind and BOLT find.

#include <gmock/gmock.h>

#include <fstream>

#include "base/bytes.h"
#include "base/json.h"
#include "rewrite/fdata.h"
#include "rewrite/harness.h"

namespace temper::test {
namespace {

struct Manner {
  std::string name;
  u64 units;
  int status;
  u64 works;      // calls of work()
  u64 entered;    // of those, the ones from interrupted()
  u64 completed;  // of those, the ones that went on to call reached()
};

// Threads and processes that overlap get enough work to collide, were they to share counters.
const std::vector<Manner> manners = {
    {"plain", 10, 0, 1, 1, 1},
    {"threads", 300000, 0, 5, 0, 0},
    {"short_threads", 10, 0, 400, 0, 0},
    {"fork", 300000, 0, 4, 3, 0},
    {"short_processes", 2, 0, 2500, 2000, 0},
    {"vfork_exec", 100000, 0, 7, 3, 3},
    {"exit", 10, 0, 1, 1, 0},
    {"kill", 10, 128 + 9, 1, 1, 0},
    {"crash", 10, 128 + 11, 1, 1, 0},
    {"exceptions", 10, 0, 5, 5, 2},
    {"longjmp", 10, 0, 5, 5, 2},
};

class ExactCounts : public testing::TestWithParam<Recipe> {};

TEST_P(ExactCounts, HoweverTheWorkIsRunOrEnded) {
  const Subject subject(GetParam());
  for (const Manner& manner : manners) {
    SCOPED_TRACE(manner.name);
    const std::string counts = subject.path(manner.name);
    EXPECT_EQ(subject.run(subject.instrument(counts), {manner.name, std::to_string(manner.units)}).status,
              manner.status);
    Fdata profile(subject.convert(counts));
    expect_work(profile, manner.works * manner.units);
    EXPECT_EQ(profile.calls_from("interrupted", "work"), manner.entered);
    EXPECT_EQ(profile.calls_from("interrupted", "reached"), manner.completed);
    if (manner.name == "exceptions" || manner.name == "longjmp") {
      EXPECT_EQ(profile.calls_from("with_" + manner.name, "recovered"), 3);
    }
  }
}

TEST_P(ExactCounts, GoToAFolderThatIsMadeLater) {
  const Subject subject(GetParam());
  const std::string folder = subject.path("later/");
  const std::string instrumented = subject.path("instrumented");
  ASSERT_EQ(run_temper({"instrument", subject.original(), "-o", instrumented, "--counts", folder}).status, 0);
  std::filesystem::create_directory(folder);
  subject.run(instrumented, {"plain", "7"});
  Fdata profile(subject.convert(folder));
  expect_work(profile, 7);
}

TEST_P(ExactCounts, AddUpOverRunsInAFileOrAFolder) {
  const Subject subject(GetParam());
  std::filesystem::create_directory(subject.path("folder"));
  for (const std::string& counts : {subject.path("file"), subject.path("folder")}) {
    const std::string instrumented = subject.instrument(counts);
    // These race to create the counts.
    subject.run("sh", {"-c", R"(for i in 1 2 3 4 5 6; do "$0" plain 20000 & done; wait)", instrumented});
    subject.run(instrumented, {"kill", "7"});
    subject.run(instrumented, {"plain", "1"});
    Fdata profile(subject.convert(counts));
    expect_work(profile, 120008);
  }
  const std::string sum = subject.path("sum.fdata");
  temper_output({"convert", subject.original(), "-p", subject.path("file"), subject.path("folder"),
                 subject.path("profile.fdata"), "-o", sum});
  Fdata profile(sum);
  expect_work(profile, u64{3} * 120008);
}

INSTANTIATE_TEST_SUITE_P(Links, ExactCounts,
                         testing::Values(Recipe{"counted.cpp", gcc, "-O0"},
                                         Recipe{"counted.cpp", gcc, "-O0 -fno-pie -static"}),
                         recipe_name);

// What callgrind saw in the program's own file.
struct Callgrind {
  Callgrind(const Subject& subject, const std::string& argument) {
    const std::string report = subject.path("callgrind.out");
    run({"valgrind", "--tool=callgrind", "--callgrind-out-file=" + report, "--compress-strings=no",
         "--skip-plt=no", "--separate-recs=1", "--show-below-main=yes", "--demangle=no", subject.original(),
         argument});
    std::ifstream file(report);
    std::map<std::string, std::string> current;
    for (std::string line; std::getline(file, line);) {
      const size_t equals = line.find('=');
      const bool is_ours = current["ob"] == subject.original();
      if (line.starts_with("calls=")) {
        if (is_ours) calls[{current["fn"], current["cfn"]}] += std::stoull(line.substr(equals + 1));
        std::getline(file, line);  // the callee's cost
      } else if (equals != std::string::npos) {
        current[line.substr(0, equals)] = line.substr(equals + 1);
      } else if (is_ours && !line.empty() && line.find(':') == std::string::npos) {
        instructions[current["fn"]] += std::stoull(line.substr(line.find(' ')));
      }
    }
  }

  Calls calls;
  std::map<std::string, u64> instructions;
};

// To callgrind a jump to a .cold part is a call, and one back from it is not a return.
Calls between_hot_functions(const Calls& calls) {
  const auto is_hot = [](const std::string& name) {
    return (name.starts_with("hot_") || name == "main" || name == "note") && !name.ends_with(".cold");
  };
  Calls chosen;
  for (const auto& [ends, count] : calls) {
    const std::string caller = ends.first.substr(0, ends.first.find(".cold"));
    const bool leaves_own_part = caller != ends.first && caller == ends.second;
    if (is_hot(caller) && is_hot(ends.second) && !leaves_own_part) chosen[{caller, ends.second}] += count;
  }
  return chosen;
}

class BesideCallgrind : public testing::TestWithParam<Recipe> {};

TEST_P(BesideCallgrind, CallsAndInstructionsAreEqual) {
  SKIP_WITHOUT_PROGRAM("valgrind");
  const Subject subject(GetParam());
  const std::string instrumented = subject.instrument();
  subject.run(instrumented, {"other"});
  const Callgrind expected(subject, "other");

  const Calls expected_calls = between_hot_functions(expected.calls);
  ASSERT_GT(expected_calls.size(), 5);
  EXPECT_EQ(between_hot_functions(Fdata(subject.convert(subject.counts())).calls), expected_calls);

  // Only the C library's start-up code, which has no unwind entries, goes uncounted.
  u64 expected_instructions = 0;
  std::map<std::string, bool> moved = moved_functions(instrumented);
  for (const auto& [function, count] : expected.instructions) {
    if (moved[function.substr(0, function.find(".cold"))]) expected_instructions += count;
  }
  ASSERT_GT(expected_instructions, 1000);
  const Json report = Json::parse(temper_output({"optimize", subject.original(), "-p", subject.counts(), "-o",
                                                 subject.path("out"), "--dyno-stats", "--json"}));
  // As in BOLT, the row also holds one instruction for each PLT stub run.
  const Json& rows = report.at("dyno_stats").at("before");
  EXPECT_EQ(rows.at("executed instructions").get<u64>() - rows.at("PLT calls").get<u64>(),
            expected_instructions);
}

INSTANTIATE_TEST_SUITE_P(Programs, BesideCallgrind,
                         testing::Values(Recipe{"switches.c", gcc, "-O2"}, Recipe{"calls.c", gcc, "-O0"},
                                         Recipe{"calls.c", clang, "-O2"},
                                         Recipe{"computed_goto.c", gcc, "-O2"}),
                         recipe_name);

class BesideBolt : public testing::TestWithParam<Recipe> {};

TEST_P(BesideBolt, BoltAcceptsOurProfile) {
  SKIP_WITHOUT_PROGRAM("llvm-bolt");
  const Subject subject(GetParam());
  subject.run(subject.instrument(), {"other"});
  const Outcome bolt = run({"llvm-bolt", subject.original(), "--data", subject.convert(subject.counts()),
                            "--stale-threshold=0", "--report-stale", "-o", subject.path("bolted")});
  EXPECT_EQ(bolt.status, 0) << bolt.out << bolt.err;
  EXPECT_THAT(bolt.out, testing::ContainsRegex("INFO: [1-9][0-9]* out of [0-9]+ functions in the binary"));
  EXPECT_THAT(bolt.err, testing::Not(testing::HasSubstr("invalid")));
}

TEST_P(BesideBolt, WeAcceptBoltsProfile) {
  SKIP_WITHOUT_PROGRAM("llvm-bolt");
  const Subject subject(GetParam());
  const std::string theirs = subject.path("bolt.fdata");
  output_of({"llvm-bolt", subject.original(), "--instrument", "--instrumentation-file=" + theirs, "-o",
             subject.path("bolted")});
  subject.run(subject.path("bolted"), {"train"});
  const std::string optimized = subject.optimize(theirs);
  subject.expect_same_behaviour(optimized);
  EXPECT_TRUE(moved_functions(optimized).at("main"));

  const Calls their_calls = between_hot_functions(Fdata(theirs).calls);
  ASSERT_GT(their_calls.size(), 5);
  EXPECT_EQ(between_hot_functions(Fdata(subject.convert(theirs)).calls), their_calls);
}

INSTANTIATE_TEST_SUITE_P(Programs, BesideBolt,
                         testing::Values(Recipe{"switches.c", gcc, "-O2 -Wl,-q"},
                                         Recipe{"calls.c", clang, "-O2 -fno-pie -no-pie -Wl,-q"},
                                         Recipe{"exceptions.cpp", gcc, "-O2 -Wl,-q"}),
                         recipe_name);

}  // namespace
}  // namespace temper::test
