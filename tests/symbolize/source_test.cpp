// Lines and inline frames of every instruction address in a program, against LLVM's addr2line.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <sstream>

#include "report/made_recording.h"
#include "report/reports.h"
#include "symbolize/source_lookup.h"

namespace temper::test {
namespace {

using symbolize::ElfImage;

struct Build {
  std::string name;
  Arguments compiler;

  friend std::ostream& operator<<(std::ostream& out, const Build& build) { return out << build.name; }
};

// For each address, a line like "square a.cpp:8 < area a.cpp:9 < a.cpp:14".
std::vector<std::string> our_frames(const std::string& binary, const std::vector<u64>& addresses) {
  const auto image = ElfImage::open(binary);
  const symbolize::SourceFrames source = symbolize::look_up_source(*image, nullptr, addresses, true);
  std::vector<std::string> described;
  for (const auto& frames : source.by_address) {
    std::string& text = described.emplace_back();
    for (const symbolize::SourceFrame& frame : frames) {
      const std::string line = fmt::format("{}:{}", frame.file != nullptr ? *frame.file : "??", frame.line);
      text +=
          frame.inlined_function != nullptr ? fmt::format("{} {} < ", *frame.inlined_function, line) : line;
    }
  }
  return described;
}

std::vector<std::string> their_frames(const std::string& binary, const std::vector<u64>& addresses) {
  Arguments command = {"llvm-addr2line", "--addresses", "--functions", "--inlines", "--exe", binary};
  for (const u64 address : addresses) command.push_back(fmt::format("{:#x}", address));
  std::istringstream lines(output_of(command));
  std::vector<std::string> described;
  std::string function;
  std::string place;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("0x")) {
      described.emplace_back();
      place.clear();
      continue;
    }
    std::string& text = described.back();
    if (!place.empty()) {
      text.replace(text.size() - place.size(), place.size(), fmt::format("{} {} < ", function, place));
    }
    function = line;
    std::getline(lines, place);
    place = std::filesystem::path(place.substr(0, place.find(" (discriminator"))).lexically_normal();
    text += place;
  }
  return described;
}

class SourceLookup : public testing::TestWithParam<Build> {};

TEST_P(SourceLookup, AgreesWithAddr2line) {
  SKIP_WITHOUT_PROGRAM("llvm-addr2line");
  Arguments compile = GetParam().compiler;
  SKIP_WITHOUT_PROGRAM(compile[0]);
  const Scratch scratch;
  const std::string binary = scratch / "inlined";
  compile.insert(compile.end(), {"-O2", source_path("tests/symbolize/programs/inlined.cpp"), "-o", binary});
  output_of(compile);
  const Extent total = symbol_extent(binary, "_ZN6shapes5totalERSt6vectorIiSaIiEE");
  std::vector<u64> addresses;
  for (u64 address = total.start; address < total.start + total.size; ++address) addresses.push_back(address);

  const std::vector<std::string> ours = our_frames(binary, addresses);
  const std::vector<std::string> theirs = their_frames(binary, addresses);
  ASSERT_EQ(ours.size(), theirs.size());
  for (size_t i = 0; i < ours.size(); ++i) ASSERT_EQ(ours[i], theirs[i]) << std::hex << addresses[i];
  EXPECT_THAT(ours,
              testing::Contains(testing::ContainsRegex("square.*inlined.cpp:8 < .*area.*inlined.cpp:9 < ")));
}

INSTANTIATE_TEST_SUITE_P(Builds, SourceLookup,
                         testing::Values(Build{"Gcc", {"g++", "-g"}},
                                         Build{"GccDwarf4Compressed", {"g++", "-gdwarf-4", "-gz"}},
                                         Build{"GccSplit", {"g++", "-g", "-gsplit-dwarf"}},
                                         Build{"Clang", {"clang++", "-g"}},
                                         Build{"Arm", {"aarch64-linux-gnu-g++", "-g"}}),
                         testing::PrintToStringParamName());

TEST(DebugData, PathsInItThatArePipesAreNotOpened) {
  const Scratch scratch;
  const std::string binary = scratch / "small.so";
  const std::string object = scratch / "small.o";
  output_of({"gcc", "-g", "-gsplit-dwarf", "-fPIC", "-c", source_path("tests/symbolize/programs/small.c"),
             "-o", object});
  output_of({"gcc", "-shared", object, "-o", binary});
  std::filesystem::remove(scratch / "small.dwo");
  for (const char* name : {"small.dwo", "shared.debug"}) ASSERT_EQ(mkfifo((scratch / name).c_str(), 0600), 0);
  write_file(scratch / "link", scratch / "shared.debug" + std::string("\0identity", 9));
  output_of({"objcopy", "--add-section", ".gnu_debugaltlink=" + scratch / "link", binary});
  MadeRecording made;
  made.map_code(binary);
  made.sample(symbol_extent(binary, "outer").start);
  EXPECT_EQ(report_json(made.save(scratch / "perf.data"))["lines"][0]["line"], 5);
}

}  // namespace
}  // namespace temper::test
