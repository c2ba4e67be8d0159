// Temper's reading of recordings, beside perf's.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sstream>

#include "recording/builder.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using namespace recording;
using testing::HasSubstr;
namespace fs = std::filesystem;

std::vector<std::string> split(const std::string& text, char separator = '\n') {
  std::istringstream stream(text);
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// For a reserved encoding of class 0, perf repeats the text of the packet before.
void expect_perfs_dump(const fs::path& buffer) {
  const auto ours = split(temper_output({"dump", buffer}));
  const auto perfs = split(read_file(fs::path(buffer).replace_extension(".perf-7.3.txt")));
  ASSERT_EQ(ours.size(), perfs.size()) << buffer;
  for (size_t i = 0; i < ours.size(); ++i) {
    constexpr size_t margin = 62;
    const bool is_reserved =
        ours[i].ends_with(" (0)") && perfs[i].substr(margin) == perfs[i - 1].substr(margin);
    ASSERT_EQ(ours[i].substr(0, is_reserved ? margin : std::string::npos),
              perfs[i].substr(0, is_reserved ? margin : std::string::npos))
        << buffer;
  }
}

TEST(AgainstPerf, DumpOfEveryKindOfPacket) {
  expect_perfs_dump(source_path("tests/recording/data/every-packet.spe"));
}

TEST(AgainstPerf, DumpsOfOtherPeoplesBuffers) {
  SKIP_WITHOUT_FILE(shared_path("recordings/spe"));
  size_t buffers = 0;
  for (const auto& entry : fs::recursive_directory_iterator(shared_path("recordings/spe"))) {
    if (entry.path().extension() != ".spe") continue;
    expect_perfs_dump(entry.path());
    ++buffers;
  }
  EXPECT_GE(buffers, 8);
}

TEST(AgainstPerf, SampleCountsOfOtherPeoplesRecordings) {
  SKIP_WITHOUT_FILE(shared_path("recordings/SOURCES.tsv"));
  size_t counted = 0;
  for (const std::string& line : split(read_file(shared_path("recordings/SOURCES.tsv")))) {
    if (!line.starts_with("perf/")) continue;
    const auto fields = split(line, '\t');
    const std::string path = shared_path("recordings/" + fields[0]);
    const Outcome outcome = run_temper({"inspect", "--json", path});
    if (fields[1] != "-") {
      EXPECT_THAT(outcome.out, HasSubstr("\"sample_records\": " + fields[1] + ",")) << path;
      EXPECT_THAT(outcome.out, HasSubstr("\"malformed_samples\": 0,")) << path;
      ++counted;
    } else if (outcome.status != 0) {
      EXPECT_EQ(outcome.status, 1);
      EXPECT_THAT(outcome.err, HasSubstr(path));
    }
  }
  EXPECT_GE(counted, 45);
}

TEST(AgainstPerf, DumpOfARecordingInManyChunks) {
  SKIP_WITHOUT_PROGRAM("perf2bolt");  // the perf installed with it is new enough
  SKIP_WITHOUT_PROGRAM("aarch64-linux-gnu-gcc");
  const Scratch scratch;
  output_of({"aarch64-linux-gnu-gcc", "-static", source_path("tests/recording/programs/branches.c"), "-o",
             scratch / "program"});
  output_of({source_path("tools/make-arm-recording"), "-o", scratch / "spe.data", "--walk=80000",
             "--period=4", "--pbt", scratch / "program"});
  const auto packet_lines = [](const std::string& dump) {
    const auto lines = split(dump);
    std::vector<std::string> packets;
    bool is_spe = false;  // perf also shows every other record's bytes
    for (const std::string& line : lines) {
      is_spe = line.starts_with(". ... ARM SPE") || (is_spe && line.starts_with('.'));
      if (is_spe) packets.push_back(line);
    }
    return packets;
  };
  const auto perfs = packet_lines(output_of({"perf", "report", "-D", "-i", scratch / "spe.data"}));
  EXPECT_GT(perfs.size(), 100000);
  EXPECT_TRUE(packet_lines(temper_output({"dump", "--threads", "3", scratch / "spe.data"})) == perfs);
}

class FreshRecording : public testing::TestWithParam<const char*> {};

TEST_P(FreshRecording, HasTheSamplesThatPerfScriptPrints) {
  SKIP_WITHOUT_PROGRAM("perf");
  const Scratch scratch;
  const std::string path = scratch / "perf.data";
  if (run({"perf", "record", "-N", "-e", "cpu-clock:u", "-o", path, "/bin/true"}).status != 0) {
    GTEST_SKIP() << "perf_event_open is not allowed here";
  }
  const std::string job =
      "/bin/sh -c 'for i in 1 2 3; do /usr/bin/seq 200000 | /usr/bin/sort -n >/dev/null; done'";
  output_of({"sh", "-c",
             fmt::format(R"(cd "$0" && rm perf.data && perf record -N -c 100000 {} -- {})", GetParam(), job),
             scratch.path()});

  std::vector<std::string> perfs =
      split(output_of({"perf", "script", "-G", "-F", "tid,period,ip,dso", "-i", path}));
  for (std::string& line : perfs) {
    line = testing::PrintToString([&] {
      auto words = split(line, ' ');
      std::erase(words, "");
      return words;
    }());
  }
  std::ranges::sort(perfs);
  const Reading reading = read_path(path, [](const Recording& recording, const Sample& s) {
    const FileId file = s.location().file;
    const std::string name = file == no_file ? "[unknown]" : recording.files()[file].path;
    return testing::PrintToString(split(fmt::format("{} {} {:x} ({})", s.tid, s.period, s.ip, name), ' '));
  });
  EXPECT_GT(perfs.size(), 100);
  EXPECT_EQ(reading.lines, perfs);
}

INSTANTIATE_TEST_SUITE_P(
    AgainstPerf, FreshRecording,
    testing::Values("-e cpu-clock:u -g", "-e cpu-clock:u -z -m 16", "-e cpu-clock:u --threads",
                    "-e cpu-clock:u -o - >perf.data",
                    "-e cpu-clock:u,task-clock:u --call-graph dwarf,512 -d --buildid-mmap"));

}  // namespace
}  // namespace temper::test
