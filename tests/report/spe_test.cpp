#include <gmock/gmock.h>

#include <sstream>

#include "recording/builder.h"
#include "report/reports.h"

namespace temper::test {
namespace {

using testing::ContainsRegex;

// Headers of operation packets, and bits of the events packet.
constexpr u8 other = 0x48;
constexpr u8 memory = 0x49;
constexpr u8 branch = 0x4a;
constexpr u32 retired = 1 << 1;
constexpr u32 l1_hit = retired | 1 << 2 | 1 << 4;
constexpr u32 from_memory = l1_hit | 1 << 3 | 1 << 5 | 1 << 8 | 1 << 9;
constexpr u32 mispredicted = 1 << 7;
constexpr u32 partial_predicate = 1 << 17;
constexpr u32 empty_predicate = 3 << 17;

void add_operations(std::string& buffer, int count, u8 header, u8 operation, u32 events, u16 latency) {
  for (int i = 0; i < count; ++i) {
    buffer += packet(0xb0, 0x400000 + 4 * i) + packet(header, operation) + packet(0x62, events);
    buffer += packet(0x98, latency) + packet(0x99, 2) + '\x01';
  }
}

TEST(SpeReport, GivesTheFiguresOfKnownOperations) {
  std::string buffer;
  add_operations(buffer, 90, memory, 0x00, l1_hit, 4);
  add_operations(buffer, 8, memory, 0x00, from_memory, 300);
  add_operations(buffer, 2, memory, 0xbc, l1_hit | partial_predicate, 40);  // a gather of 256 bits
  add_operations(buffer, 20, memory, 0x01, l1_hit, 5);
  add_operations(buffer, 30, branch, 0x01, retired, 1);
  add_operations(buffer, 10, branch, 0x01, retired | mispredicted, 21);
  add_operations(buffer, 5, other, 0x3e, retired | empty_predicate, 3);  // floating point, 256 bits
  add_operations(buffer, 3, other, 0x78, retired, 3);                    // integer, more than 2048 bits
  add_operations(buffer, 32, other, 0x00, 0, 2);
  const Scratch scratch;
  write_file(scratch / "raw.spe", buffer);

  const Json report = report_json(scratch / "raw.spe");
  const auto spe = nlohmann::json::parse(report["events"][0]["spe"].dump());
  const auto expected = nlohmann::json::parse(R"({
    "samples": 200, "latency": 3268, "issue_latency": 400, "not_retired": 32, "mispredicted": 10,
    "l1_accesses": 120, "l1_misses": 8, "last_level_accesses": 8, "last_level_misses": 8,
    "tlb_accesses": 120, "tlb_walks": 8,
    "loads_by_level": {"L1": {"samples": 92, "latency": 440}, "memory": {"samples": 8, "latency": 2400}},
    "sve": 10, "sve_memory": 2, "sve_floating_point": 5, "sve_predicated": 7, "sve_gather_scatter": 2,
    "sve_partial_predicate": 2, "sve_empty_predicate": 5, "sme": 0,
    "vector_lengths": [{"up_to_bits": 256, "samples": 7}, {"more_than_bits": 2048, "samples": 3}]})");
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(spe.at(key), value) << key;
  EXPECT_EQ(spe["operations"]["load"], nlohmann::json::parse(R"({"samples": 100, "latency": 2840,
    "latency_p50": 4, "latency_p90": 4, "latency_p99": 300, "latency_p100": 300})"));
  EXPECT_EQ(report["functions"][0]["spe"]["latency"], 3268);

  const std::string text = temper_output({"report", scratch / "raw.spe"});
  EXPECT_THAT(text, ContainsRegex("8.00% +8 +84.51% +300.0  memory"));
  EXPECT_THAT(text, ContainsRegex("25.00% +10 +40  mispredicted branch"));
  EXPECT_THAT(text, ContainsRegex("30.00% +3 +10 +vectors of more than 2048 bits"));
}

TEST(SpeReport, FunctionsHaveTheSamplesAndLatencyThatPerfGivesThem) {
  SKIP_WITHOUT_PROGRAM("perf");
  SKIP_WITHOUT_PROGRAM("qemu-aarch64");
  const Scratch scratch;
  const std::string program = scratch / "program";
  const std::string recording = scratch / "spe.data";
  output_of({"aarch64-linux-gnu-g++", "-O1", "-static", source_path("tests/symbolize/programs/inlined.cpp"),
             "-o", program});
  output_of({source_path("tools/make-arm-recording"), "--period=8", "-o", recording, "--", program});
  const std::string script =
      output_of({"perf", "script", "-i", recording, "--itrace=i1i", "--no-demangle", "-F", "weight,ip,sym"});
  if (script.empty()) GTEST_SKIP() << "this perf is too old to read the recording";

  std::map<std::string, std::pair<u64, u64>> theirs;
  std::istringstream lines(script);
  u64 latency = 0;
  for (std::string address, name; lines >> latency >> address >> name;) {
    auto& [samples, sum] = theirs[name.find("plt") != name.npos ? "stubs" : name];
    ++samples;
    sum += latency;
  }
  std::map<std::string, std::pair<u64, u64>> ours;
  const Json report = report_json(recording);
  for (const Json& row : report["functions"]) {
    const std::string name = row["symbol"].is_null() ? row["name"] : row["symbol"];
    auto& [samples, sum] = ours[name.find("plt") != name.npos ? "stubs" : name];
    samples += row["self_samples"].get<u64>();
    sum += row["spe"]["latency"].get<u64>();
  }
  EXPECT_GT(ours.size(), 20);
  EXPECT_EQ(ours, theirs);

  // The maker gives each load that misses L1 the data source code that a Neoverse core has for L2.
  const Json& levels = report["events"][0]["spe"]["loads_by_level"];
  EXPECT_EQ(levels.size(), 2);
  EXPECT_GT(levels.at("L1")["samples"], levels.at("L2")["samples"]);
}

}  // namespace
}  // namespace temper::test
