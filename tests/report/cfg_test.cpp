#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "base/bytes.h"
#include "base/json.h"
#include "support/emulation.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Cfg : public testing::Test {
 protected:
  void build(const std::string& compiler = "g++") const {
    output_of({compiler, "-O2", source_path("tests/report/programs/graphs.cpp"), "-o", program});
  }

  void build_and_count() const {
    build();
    temper_output({"instrument", program, "-o", scratch / "counting", "--counts", counts});
    output_of({scratch / "counting"});
  }

  std::string cfg(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"cfg", program});
    return temper_output(arguments);
  }

  Json functions(Arguments arguments) const {
    arguments.emplace_back("--json");
    return Json::parse(cfg(arguments))["functions"];
  }

  // What objdump prints for each address, with single spaces.
  std::map<u64, std::string> listing(const std::string& objdump) const {
    std::map<u64, std::string> texts;
    std::istringstream lines(output_of({objdump, "-d", "--no-show-raw-insn", program}));
    for (std::string line; std::getline(lines, line);) {
      if (line.find(":\t") == std::string::npos) continue;
      std::istringstream words(line.substr(line.find(":\t") + 1));
      std::string& text = texts[std::stoul(line, nullptr, 16)];
      for (std::string word; words >> word;) text += word + " ";
    }
    return texts;
  }

  // Instructions start where objdump's do, and each branch leads where objdump says.
  void expect_agreement_with(const std::string& objdump) const {
    const std::map<u64, std::string> expected = listing(objdump);
    size_t branches = 0;
    for (const Json& function : functions({})) {
      for (const Json& block : function["blocks"]) {
        for (const Json& line : block["instructions"]) {
          ASSERT_TRUE(expected.contains(line["address"])) << line;
        }
        for (const Json& successor : block["successors"]) {
          if (successor["kind"] != "taken") continue;
          const Json& last = block["instructions"].back();
          const std::string target =
              (std::ostringstream() << std::hex << successor["address"].get<u64>()).str();
          EXPECT_THAT(expected.at(last["address"]), HasSubstr(" " + target + " <"));
          EXPECT_THAT(last["text"].get<std::string>(), testing::EndsWith(" 0x" + target));
          ++branches;
        }
      }
    }
    EXPECT_GT(branches, 5);
  }

  Scratch scratch;
  std::string program = scratch / "graphs";
  std::string counts = scratch / "counts";
};

TEST_F(Cfg, AgreesWithObjdump) {
  build();
  expect_agreement_with("objdump");
}

TEST_F(Cfg, AgreesWithObjdumpOnAArch64) {
  SKIP_IF_EMULATED("there is no LLVM library for the emulated processor");
  build("aarch64-linux-gnu-g++");
  expect_agreement_with("aarch64-linux-gnu-objdump");
}

TEST_F(Cfg, ShowsTheCountsThatTheSourceImplies) {
  build_and_count();
  const Json choose = functions({"-p", counts, "--function", "shapes::choose"}).at(0);
  EXPECT_EQ(choose["executions"], 30);
  EXPECT_EQ(choose["unmatched"], 0);
  std::map<std::string, int> calls;
  for (const Json& block : choose["blocks"]) {
    for (const Json& call : block["calls"]) calls[call["name"]] += call["count"].get<int>();
  }
  EXPECT_EQ(calls, (std::map<std::string, int>{{"_ZN6shapes5otherEv", 40}, {"_ZN6shapes5thirdEv", 10}}));

  const std::string text = cfg({"-p", counts});
  EXPECT_THAT(text,
              HasSubstr("Binary Function \"_ZN6shapes6chooseEi\" {\n  Demangled   : shapes::choose(int)\n"));
  EXPECT_THAT(
      text,
      ContainsRegex(
          R"(Successors: .LBB[0-9]+ \(mispreds: 0, count: [12]0\), .LBB[0-9]+ \(mispreds: 0, count: [12]0\))"));
  EXPECT_THAT(text, HasSubstr("  Landing Pad\n  Exec Count : 1\n"));
  EXPECT_THAT(text, HasSubstr("Calls: __cxa_throw@PLT (mispreds: 0, count: 1)\n"));
  EXPECT_THAT(text, Not(HasSubstr("never_called")));
  EXPECT_THAT(cfg({"-p", counts, "--function", "never_called"}), HasSubstr("  Exec Count  : 0\n"));
}

TEST_F(Cfg, ShowsMispredictionsAndBareSamplesFromFdata) {
  build();
  const Json choose = functions({"--function", "_ZN6shapes6chooseEi"}).at(0);
  const auto place = [&](const Json& json) {
    const u64 offset = json["address"].get<u64>() - choose["address"].get<u64>();
    return (std::ostringstream() << "1 _ZN6shapes6chooseEi " << std::hex << offset << " ").str();
  };
  const Json& entry = choose["blocks"][0];
  const Json& successor = entry["successors"][0];
  write_file(counts, place(entry["instructions"].back()) + place(successor) + "7 99\n");
  EXPECT_THAT(cfg({"-p", counts}),
              HasSubstr(successor["name"].get<std::string>() + " (mispreds: 7, count: 99)"));

  write_file(counts, "no_lbr\n" + place(successor) + "12\n");
  const std::string sampled = cfg({"-p", counts});
  EXPECT_THAT(sampled, HasSubstr("  Sample Count : 12\n"));
  EXPECT_THAT(sampled, Not(HasSubstr("Exec Count")));
}

TEST_F(Cfg, FindsFunctionsAndSaysWhyOneStays) {
  build();
  EXPECT_THAT(cfg({"--function", "bare"}),
              HasSubstr("  IsSimple    : 0\n  Stays       : it has no unwind entry\n"));
  const Json risky = functions({"--function", "shapes::risky(int)"}).at(0);
  EXPECT_TRUE(risky["stays_because"].is_null());
  const u64 cold = risky["fragments"].at(0)["address"];
  output_of({"strip", program});
  const Json stripped =
      functions({"--function", (std::ostringstream() << "0x" << std::hex << cold + 1).str()});
  EXPECT_EQ(stripped.at(0)["address"], risky["address"]);

  const Outcome missing = run_temper({"cfg", program, "--function", "bare", "--json"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_EQ(missing.out, "");
  EXPECT_THAT(missing.err, HasSubstr("no function 'bare'"));
}

TEST_F(Cfg, GraphvizReadsAnOddNameAsText) {
  SKIP_WITHOUT_PROGRAM("dot");
  build();
  output_of({"objcopy", "--redefine-sym", "_ZN6shapes6chooseEi=a\"];\\N&lt;\x1b", program});
  write_file(scratch / "all.dot", cfg({"--dot"}));
  const Outcome drawn = run({"dot", "-Tsvg", scratch / "all.dot"});
  EXPECT_EQ(drawn.err, "");
  EXPECT_THAT(drawn.out, HasSubstr(R"(>a&quot;];\N&amp;lt;\x1b</text>)"));
  EXPECT_THAT(cfg({}), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace temper::test
