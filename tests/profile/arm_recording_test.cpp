// `convert` on synthetic SPE and BRBE, beside perf2bolt and beside the counts that the program really had.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <sstream>

#include "profile/load.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using Edges = std::map<std::pair<u64, u64>, double>;

class ArmRecording : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool : {"aarch64-linux-gnu-gcc", "qemu-aarch64", "perf2bolt"})
      SKIP_WITHOUT_PROGRAM(tool);
    output_of({"aarch64-linux-gnu-gcc", "-O2", "-static", "-Wl,--emit-relocs",
               source_path("tests/recording/programs/branches.c"), "-o", app});
  }

  std::string record(const std::string& name, const Arguments& options) const {
    Arguments command{source_path("tools/make-arm-recording"), "-o", scratch / name, "--executed",
                      scratch / "executed"};
    command.insert(command.end(), options.begin(), options.end());
    command.push_back(app);
    output_of(command);
    return scratch / name;
  }

  std::string ours(const std::string& recording) const {
    temper_output({"convert", app, "-p", recording, "-o", recording + ".temper"});
    return recording + ".temper";
  }

  std::string bolts(const std::string& recording, bool is_spe) const {
    output_of({"perf2bolt", is_spe ? "--spe=1" : "--spe=0", app, "-p", recording, "-o", recording + ".bolt"});
    return recording + ".bolt";
  }

  // Of the lines that start in the program's own functions. The C library has aliases, which the two tools
  // choose among differently.
  static std::string own_lines(const std::string& fdata) {
    const char* own = "(main|sort|sift|choose|next_random/1)";
    return output_of(
        {"sh", "-c", fmt::format(R"(grep -E '^1 {0} [0-9a-f]+ 1 {0} ' "$0" | sort)", own), fdata});
  }

  // The conditional branches' outcomes in the run or walk that record() traced.
  Edges executed(const Program& program) const {
    std::istringstream table(read_file(scratch / "executed"));
    table.ignore(100, '\n');
    Edges edges;
    for (u64 from, to, taken, missed, count;
         table >> std::hex >> from >> to >> std::dec >> taken >> missed >> count;) {
      if (program.instruction_at(from).flow == Flow::Branch) edges[{from, to}] += count;
    }
    return edges;
  }

  // The share of a profile's conditional branches that is on the wrong edges.
  double error_of(const std::string& fdata) const {
    const Program program(app);
    Edges difference = executed(program);
    double true_total = 0;
    for (const auto& [edge, count] : difference) true_total += count;
    std::vector<Transfer> transfers = load_profiles(program, {&fdata, 1}).transfers;
    std::erase_if(transfers,
                  [&](const Transfer& t) { return program.instruction_at(t.from).flow != Flow::Branch; });
    const double scale = true_total / Profile{transfers}.total();
    for (const Transfer& transfer : transfers) {
      difference[{transfer.from, transfer.to}] -= scale * transfer.count;
    }
    double misplaced = 0;
    for (const auto& [edge, count] : difference) misplaced += std::abs(count);
    return misplaced / 2 / true_total;
  }

  Scratch scratch;
  std::string app = scratch / "app";
};

TEST_F(ArmRecording, SpeWithoutPbtGivesPerf2boltsCounts) {
  const std::string recording = record("spe", {"--period=8"});
  const std::string lines = own_lines(ours(recording));
  EXPECT_GT(std::ranges::count(lines, '\n'), 30);
  EXPECT_EQ(lines, own_lines(bolts(recording, true)));
}

TEST_F(ArmRecording, BranchStacksGivePerf2boltsCounts) {
  const std::string recording = record("brbe", {"--brbe", "--period=200"});
  const std::string lines = own_lines(ours(recording));
  EXPECT_GT(std::ranges::count(lines, '\n'), 30);
  EXPECT_EQ(lines, own_lines(bolts(recording, false)));
}

TEST_F(ArmRecording, SamplingEveryBranchWithPbtGivesTheExecutedCounts) {
  const std::string fdata = ours(record("all", {"--branches-only", "--pbt", "--period=1"}));
  EXPECT_LT(error_of(fdata), 0.0005);
}

// A walk reaches thousands of edges, most with very few samples.
TEST_F(ArmRecording, PbtBringsTheCountsCloserThanPerf2boltDoesAndThanWithoutIt) {
  const std::string with_pbt = record("with", {"--branches-only", "--pbt", "--period=16", "--walk=400000"});
  const double error = error_of(ours(with_pbt));
  const double bolts_error = error_of(bolts(with_pbt, true));
  const double error_without =
      error_of(ours(record("without", {"--branches-only", "--period=16", "--walk=400000"})));
  fmt::print("misplaced: {:.4f} with PBT, {:.4f} without, {:.4f} by perf2bolt\n", error, error_without,
             bolts_error);
  EXPECT_LT(error, error_without);
  EXPECT_LT(error, bolts_error);
}

TEST_F(ArmRecording, BoltAcceptsTheProfileAndOptimizeKeepsBehaviour) {
  const std::string recording = record("spe", {"--pbt", "--period=8"});
  EXPECT_THAT(
      output_of({"llvm-bolt", app, "--data", ours(recording), "--stale-threshold=0", "-o", "/dev/null"}),
      testing::ContainsRegex(" [1-9][0-9]* out of .* have non-empty execution profile"));
  temper_output({"optimize", app, "-p", recording, "-o", scratch / "tuned"});
  EXPECT_EQ(output_of({"qemu-aarch64", scratch / "tuned"}), output_of({"qemu-aarch64", app}));
}

}  // namespace
}  // namespace temper::test
