#include <gmock/gmock.h>

#include <csignal>
#include <sstream>

#include "base/json.h"
#include "support/emulation.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

class Tune : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder / "bin");
    fs::create_directories(folder / "tmp");
    build();
  }

  void TearDown() override {
    EXPECT_TRUE(read_file(folder / "bin/subject") == read_file(folder / "pristine"));
    EXPECT_TRUE(fs::is_empty(folder / "tmp"));
    for (const auto& entry : fs::directory_iterator(folder.path())) {
      EXPECT_THAT(entry.path().filename().native(), Not(testing::StartsWith(".")));
    }
  }

  void build(const std::string& flags = "") {
    const Outcome outcome =
        shell("gcc -O1 -w -o bin/subject '" + source_path("tests/workflow/programs/subject.c") + "' " +
              flags + " && cp bin/subject pristine");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  // Runs a script in the folder, with $temper naming the program, and `tune` standing for a quick run of it.
  Outcome shell(const std::string& script) const {
    return run(
        {"timeout", "120", "bash", "-c",
         R"(cd "$0"; export TMPDIR=$PWD/tmp temper=$1; tune() { "$temper" tune --runs 0 "$@"; }; rm -f log tally; )" +
             script,
         folder.path(), temper_program()});
  }

  Outcome succeeds(const std::string& script) const {
    Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.err;
    return outcome;
  }

  // Returns what was written to standard error.
  std::string fails(const std::string& script) const {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 1) << script << '\n' << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("temper: error: "));
    EXPECT_EQ(outcome.err.find("temper: error: "), outcome.err.rfind("temper: error: "));
    EXPECT_FALSE(fs::exists(folder / "subject.tuned"));
    return outcome.err;
  }

  // What the runs of the program wrote to their log.
  std::vector<std::string> log() const {
    std::vector<std::string> lines;
    std::istringstream text(read_file(folder / "log"));
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    EXPECT_GE(lines.size(), 3);
    return lines;
  }

  void expect_logged_processes_gone() const {
    for (const std::string& pid : log()) EXPECT_NE(kill(std::stoi(pid), 0), 0) << pid;
  }

  Scratch folder;
};

constexpr const char* nothing_is_timed =
    "the host's programs are foreign to this build, which does not time them";
constexpr const char* no_subreaper = "qemu does not let a process adopt its orphaned descendants";

#define SKIP_WITHOUT_NAMESPACES() \
  if (run({"unshare", "-Urm", "true"}).status != 0) GTEST_SKIP() << "user namespaces are not permitted"

TEST_F(Tune, FindsTheProgramOnPathAndWritesAWorkingCopy) {
  SKIP_IF_EMULATED(nothing_is_timed);
  const Outcome outcome = succeeds("PATH=$PWD/bin:$PATH $temper tune --runs 6 -- subject plain");
  EXPECT_THAT(outcome.err, testing::StartsWith("temper: the command will run several times"));
  EXPECT_THAT(outcome.err, HasSubstr("[5/5] timing"));
  EXPECT_THAT(outcome.out, HasSubstr("Checked   same output and exit status\n"));
  EXPECT_THAT(outcome.out, HasSubstr("95% confidence interval"));
  EXPECT_EQ(succeeds("./subject.tuned plain").out, succeeds("bin/subject plain").out);
  EXPECT_THAT(read_file(folder / "subject.tuned"), HasSubstr(".temper.text"));
}

TEST_F(Tune, ReportsInJson) {
  const Json report = Json::parse(succeeds("tune --json -o fast -- bin/subject plain").out);
  EXPECT_EQ(report.at("output"), "fast");
  EXPECT_TRUE(fs::exists(folder / "fast"));
  EXPECT_GT(report.at("moved_instruction_share"), 0.9);
  EXPECT_EQ(report.at("check").at("stdout").at("bytes"), succeeds("bin/subject plain").out.size());
  EXPECT_TRUE(report.at("timing").is_null());
}

TEST_F(Tune, AlternatesWhichProgramGoesFirst) {
  SKIP_IF_EMULATED(nothing_is_timed);
  succeeds("$temper tune --runs 6 -- bin/subject order");
  std::string order;
  for (const std::string& line : log()) order += line;
  EXPECT_EQ(order, "TOTOTTOOTTOOTTO");  // training, the check, then six rounds
}

TEST_F(Tune, SaysWhichProgramIsFaster) {
  SKIP_IF_EMULATED(nothing_is_timed);
  const Json timing =
      Json::parse(succeeds("$temper tune --json --runs 8 -- bin/subject slow_original").out).at("timing");
  EXPECT_EQ(timing.at("verdict"), "faster");
  EXPECT_GT(timing.at("speedup_low"), 1);
  EXPECT_GE(timing.at("original_seconds"), 0.1);
  EXPECT_THAT(succeeds("$temper tune --runs 8 -- bin/subject slow_tuned").out,
              HasSubstr("Speed-up  none: the tuned program is slower"));
}

TEST_F(Tune, PassesArgumentsOnUnchanged) {
  succeeds("tune -- bin/subject arguments '[a,b]' '' -- --json '%%' ++ tune '{}' 'two words'");
  const Arguments expected = {"[a,b]", "", "--", "--json", "%%", "++", "tune", "{}", "two words"};
  Arguments logged = log();
  logged.resize(expected.size());
  EXPECT_EQ(logged, expected);
}

TEST_F(Tune, ReplaysAFileFromItsCurrentOffset) {
  succeeds(R"(printf 'skip\nAB' > input; { read -r; tune -- bin/subject input; } < input)");
  EXPECT_THAT(log(), Each("2 131"));
}

TEST_F(Tune, ReplaysAPipeThatIsLargeSlowOrEndless) {
  succeeds("{ printf A; sleep 0.5; head -c 1000000 /dev/zero; printf B; } | tune -- bin/subject input");
  EXPECT_THAT(log(), Each("1000002 131"));
  succeeds("yes | tune -- bin/subject input 200000");
  EXPECT_THAT(log(), Each("200000 13100000"));
}

TEST_F(Tune, IsNotHeldUpByAnIdlePipeATerminalOrNoInput) {
  succeeds("mkfifo idle; tune -- bin/subject plain <> idle");
  succeeds("tune -- bin/subject input <&-");
  EXPECT_THAT(log(), Each("0 0"));
  succeeds(
      R"(python3 -c 'import os, sys; os.set_inheritable((ends := os.openpty())[0], True); os.dup2(ends[1], 0);)"
      R"( os.execv(sys.argv[1], sys.argv[1:])' "$temper" tune --runs 0 -- bin/subject input)");
  EXPECT_THAT(log(), Each("0 0"));
}

TEST_F(Tune, RefusesInputThatCannotBeReplayed) {
  EXPECT_THAT(fails("tune -- bin/subject plain <(echo once)"), HasSubstr("can be read only once"));
}

TEST_F(Tune, CopesWithLargeOutput) {
  const Json check = Json::parse(succeeds("tune --json -- bin/subject large").out).at("check");
  EXPECT_EQ(check.at("stderr").at("bytes"), 20 << 20);
}

TEST_F(Tune, ExcusesAndReportsTheProgramsOwnVariation) {
  for (const std::string mode : {"varies", "varies_late", "coarse_time"}) {
    EXPECT_THAT(succeeds("tune -- bin/subject " + mode).err,
                HasSubstr("standard output varies from run to run; not checked: 1 word on 1 of"));
  }
}

TEST_F(Tune, RejectsARealDifference) {
  SKIP_IF_EMULATED(nothing_is_timed);
  EXPECT_THAT(fails("tune -- bin/subject wrong"),
              testing::ContainsRegex("in all .* standard output differs at line 1, .* gets 0"));
  EXPECT_THAT(fails("$temper tune --runs 6 -- bin/subject wrong_once"),
              HasSubstr("cannot be told from a fault"));
  EXPECT_THAT(fails("tune -- bin/subject crashes_tuned"),
              testing::ContainsRegex("in all .* killed by signal 6"));
  EXPECT_THAT(fails("tune -- bin/subject fails_instrumented"),
              HasSubstr("status 4 with the instrumented copy"));
}

TEST_F(Tune, ExplainsAFailingCommand) {
  const std::string message = fails("tune -- bin/subject fails");
  EXPECT_THAT(
      message,
      HasSubstr("complaint 100\ntemper: error: bin/subject: the training command exited with status 3"));
  EXPECT_THAT(message, Not(HasSubstr("complaint 1\n")));
  EXPECT_THAT(fails("tune -- bin/subject fails_again"),
              HasSubstr("status 5 when run again with the original"));
}

TEST_F(Tune, KeepsAnEarlierResultOnFailure) {
  fails("echo earlier > result; tune -o result -- bin/subject wrong");
  EXPECT_EQ(read_file(folder / "result"), "earlier\n");
}

TEST_F(Tune, RefusesBadRequestsBeforeRunningAnything) {
  EXPECT_THAT(fails("tune -- subject"), HasSubstr("no such program on PATH"));
  EXPECT_THAT(fails("tune -- ./absent"), HasSubstr("./absent"));
  EXPECT_THAT(fails("echo text > text; chmod +x text; tune -- ./text"), HasSubstr("./text"));
  EXPECT_THAT(fails("echo '#!/bin/sh' > script; chmod +x script; tune -- ./script"),
              HasSubstr("--target FILE"));
  EXPECT_THAT(fails("tune -o bin/subject -- bin/subject plain"), HasSubstr("would replace an input"));
  EXPECT_THAT(fails("tune -o text -- bin/subject plain < text"), HasSubstr("would replace an input"));
  EXPECT_THAT(fails("tune -o absent/out -- bin/subject plain"), HasSubstr("absent/out"));
  EXPECT_FALSE(fs::exists(folder / "tally"));
  EXPECT_EQ(shell("$temper tune --runs 3 -- bin/subject plain").status, 2);
  EXPECT_EQ(shell("$temper tune").status, 2);
  EXPECT_EQ(shell("$temper tune bin/subject plain").status, 2);
  EXPECT_EQ(shell("$temper tune bin/subject -- plain").status, 2);
}

TEST_F(Tune, LeavesNoProcessRunning) {
  SKIP_IF_EMULATED(no_subreaper);
  succeeds("tune -- bin/subject leaves_children");
  expect_logged_processes_gone();
}

TEST_F(Tune, LeavesNothingWhenInterrupted) {
  SKIP_IF_EMULATED(no_subreaper);
  for (const int signal : {SIGINT, SIGTERM}) {
    const Outcome outcome = shell(
        "env --default-signal $temper tune -- bin/subject hangs &"
        "until [[ $(cat log | wc -l) == 4 ]]; do sleep 0.02; done; kill -" +
        std::to_string(signal) + " $!; wait $!");
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_FALSE(fs::exists(folder / "subject.tuned"));
    expect_logged_processes_gone();
  }
}

TEST_F(Tune, ProgramsFindTheirLibrariesAndAllRunFromOnePlace) {
  succeeds("mkdir lib; gcc -shared -xc /dev/null -o lib/libnear.so");
  build("-Wl,--no-as-needed -Llib -lnear '-Wl,-rpath,$ORIGIN/../lib'");
  for (const std::string flag : {"", "--no-namespace"}) {
    EXPECT_THAT(succeeds("tune " + flag + " -- bin/subject location").err, HasSubstr("through $ORIGIN"));
    EXPECT_THAT(log(), Each(log()[0]));
    EXPECT_THAT(log()[0], testing::StartsWith("bin/subject /"));
  }
}

TEST_F(Tune, ANamespaceKeepsTheProgramsRealPath) {
  SKIP_IF_EMULATED("qemu has threads of its own, so it cannot enter a user namespace");
  SKIP_WITHOUT_NAMESPACES();
  const std::string expected = "bin/subject " + fs::canonical(folder / "bin/subject").native();
  succeeds("tune -- bin/subject location");
  EXPECT_THAT(log(), Each(expected + " " + std::to_string(getuid())));
  // With no privilege, even when the tests run as root.
  succeeds("unshare --map-user=1234 --map-group=1234 $temper tune --runs 0 -- bin/subject location");
  EXPECT_THAT(log(), Each(expected + " 1234"));
}

TEST_F(Tune, SubstitutesATargetThatAScriptNames) {
  SKIP_WITHOUT_NAMESPACES();
  succeeds(R"(printf '#!/bin/sh\n"$PWD/bin/subject" order\n' > script; chmod +x script)");
  succeeds("tune --target bin/subject -- ./script");
  EXPECT_THAT(log(), testing::ElementsAre("T", "O", "T"));
}

TEST_F(Tune, SubstitutesATargetInArgumentsOrOnPathWithNoNamespace) {
  for (const std::string command :
       {"env bin/subject order", "env X=bin/subject sh -c '$X order'", "env subject order"}) {
    succeeds("PATH=$PWD/bin:$PATH tune --no-namespace --target bin/subject -- " + command);
    EXPECT_THAT(log(), testing::ElementsAre("T", "O", "T")) << command;
  }
}

TEST_F(Tune, StartsEveryRunThroughTheRunner) {
  succeeds(R"(tune --runner "sh -c 'echo \$0 >>log; exec \"\$@\"' 'two words'" -- bin/subject plain)");
  EXPECT_THAT(log(), Each("two words"));
  EXPECT_EQ(shell("tune --runner '' -- bin/subject plain").status, 2);
  EXPECT_EQ(shell("tune --runner 'a | b' -- bin/subject plain").status, 2);
}

TEST_F(Tune, TunesAForeignProgramAndClaimsNoSpeedUp) {
  SKIP_IF_EMULATED("an AArch64 program is not foreign here");
  succeeds("aarch64-linux-gnu-gcc -O1 -w -o bin/arm '" + source_path("tests/workflow/programs/subject.c") +
           "'");
  const std::string qemu = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
  const Outcome outcome = succeeds("PATH=$PWD/bin:$PATH $temper tune --runner '" + qemu + "' -- arm plain");
  EXPECT_THAT(outcome.out, HasSubstr("Speed-up  not measured"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("Time ")));
  EXPECT_EQ(succeeds(qemu + " arm.tuned plain").out, succeeds("bin/subject plain").out);
  EXPECT_THAT(read_file(folder / "arm.tuned"), HasSubstr(".temper.text"));

  const Json report = Json::parse(
      succeeds("$temper tune --json --runs 6 --no-namespace --target bin/arm -- " + qemu + " bin/arm plain")
          .out);
  EXPECT_EQ(report.at("emulated"), true);
  EXPECT_TRUE(report.at("timing").is_null());
}

TEST_F(Tune, RefusesAProgramWithNothingToMove) {
  build("-fno-asynchronous-unwind-tables -nostartfiles -Wl,-e,exit_at_once");
  EXPECT_THAT(fails("tune -- bin/subject plain"), HasSubstr("can be moved"));
}

TEST_F(Tune, RefusesATargetThatDoesNotRun) {
  EXPECT_THAT(fails("tune --target bin/subject -- true"), HasSubstr("never ran"));
  EXPECT_THAT(fails("tune --no-namespace --target bin/subject -- sh -c 'bin/subject plain'"),
              HasSubstr("never ran"));
  // As make does, this runs the target only the first time.
  EXPECT_THAT(
      fails(R"(tune --target bin/subject -- sh -c 'test -e tally || "$0" plain > /dev/null' bin/subject)"),
      HasSubstr("did not run this file again"));
}

}  // namespace
}  // namespace temper::test
