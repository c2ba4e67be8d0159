#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <set>
#include <sstream>

#include "recording/builder.h"
#include "recording/spe_decoder.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using namespace recording;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr u64 neoverse_v2 = 0x410fd4f1;
constexpr u64 ampere_one = 0xc00fac40;

std::string spe_recording(const std::string& records, const Words& midr_by_cpu = {}) {
  Builder builder{.records = spe_description(midr_by_cpu) + records};
  builder.attributes[0].type = spe_pmu;
  return builder.file();
}

std::string spe_record(u64 pc, u64 time, const std::string& more = "") {
  return packet(0xb0, pc | u64{1} << 63) + more + packet(0x71, time);
}

std::string pc_and_time(const Recording&, const Sample& s) { return fmt::format("{:x}@{}", s.ip, s.time); }
std::string task(const Recording&, const Sample& s) {
  return fmt::format("{} {}/{}", s.ip, static_cast<i32>(s.pid), static_cast<i32>(s.tid));
}

// The named columns of each row that `dump --csv` prints for raw bytes.
std::vector<std::string> csv_columns(const std::string& bytes, const std::string& names) {
  const Scratch scratch;
  write_file(scratch / "buffer.spe", bytes);
  write_file(scratch / "csv", temper_output({"dump", "--csv", scratch / "buffer.spe"}));
  const char* script =
      "import csv, sys\nfor row in csv.DictReader(sys.stdin): print(*(row[n] or '-' for n in "
      "sys.argv[1].split()))";
  std::istringstream out(output_of({"python3", "-c", script, names}, scratch / "csv"));
  std::vector<std::string> rows;
  for (std::string row; std::getline(out, row);) rows.push_back(row);
  return rows;
}

TEST(Spe, DecodesEveryFieldInAnyOrder) {
  std::vector<std::string> packets{packet(0xb0, 0xc0ff800010203040),
                                   packet(0xb1, 0x8000000000400100),
                                   packet(0xb2, 0xab00ffff12345678),
                                   packet(0xb3, 0xc500000000001234),
                                   packet(0xb4, 0x8000000000400200),
                                   packet(0x98, 40),
                                   packet(0x99, 7),
                                   packet(0x9a, 3),
                                   packet(0x9c, 5),
                                   packet(0x72, 0x2000082),
                                   packet(0x4a, 0x0a),
                                   packet(0x53, 0x10e),
                                   packet(0x65, 77),
                                   std::string(3, '\0'),
                                   '\x22' + packet(0xb1, 9)};
  std::string bytes;
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::ranges::shuffle(packets, std::mt19937(seed));
    for (const std::string& one : packets) bytes += one;
    bytes += '\x01';
  }
  EXPECT_EQ(csv_columns(bytes,
                        "pc exception_level target data_address physical_address previous_target "
                        "total_latency issue_latency "
                        "translation_latency alternate_issue_latency retired mispredicted not_taken "
                        "shared_unit operation branch_role indirect data_source context timestamp"),
            std::vector<std::string>(10,
                                     "0xffff800010203040 2 0x400100 0xffff12345678 0x1234 0x400200 40 7 3 5 "
                                     "1 1 0 1 branch call 1 270 77 -"));
}

TEST(Spe, DescribesVectorOperationsAndNeverSays4096Bits) {
  std::string bytes;
  for (const std::string& operation :
       {packet(0x48, 0x3e), packet(0x48, 0x78), packet(0x49, 0xac) + packet(0x62, 3 << 17),
        packet(0x49, 0x79), packet(0x48, 0x9e), packet(0x48, 0xfc), packet(0x48, 0x06), packet(0x49, 0x17)}) {
    bytes += spe_record(1, 1, operation);
  }
  EXPECT_THAT(
      csv_columns(bytes,
                  "operation kind vector_bits vector_bits_more_than floating_point predicated gather_scatter "
                  "empty_predicate atomic"),
      ElementsAre("other sve 256 - 1 1 0 0 0", "other sve - 2048 0 0 0 0 0", "load sve 128 - 0 1 1 1 0",
                  "store sve - 2048 0 0 0 0 0", "other sme 1024 - 1 0 0 0 0", "other sme - 262144 0 0 0 0 0",
                  "other general - - 1 0 0 0 0", "store extended - - 0 0 0 0 1"));
}

TEST(Spe, ReadsDataSourcesByEachCpusCore) {
  const auto load_from = [](u64 pc, u64 source) {
    return spe_record(pc, 1, packet(0x49, 0) + packet(0x42, 0xe) + packet(0x43, source));
  };
  const std::string chunks = trace_chunk(load_from(1, 8), 0, 0) + trace_chunk(load_from(2, 8), 0, 1) +
                             trace_chunk(load_from(3, 8), 0, 2);
  const auto level = [](const Recording& recording, const Sample& s) {
    return fmt::format("{} {}", s.ip, name_of(memory_level(*s.spe, recording.machine().midr(s.cpu))));
  };
  EXPECT_THAT(read_bytes(spe_recording(chunks, {neoverse_v2, ampere_one, 0x1234}), level).lines,
              ElementsAre("1 L2", "2 L1", "3 beyond-L1"));

  Builder first_version{.records = spe_description() + chunks,
                        .features = {{9, bytes_of({18}).substr(0, 4) + "0x00000000c00fac40"}}};
  EXPECT_THAT(read_bytes(first_version.file(), level).lines, ElementsAre("1 L1", "2 L1", "3 L1"));
}

TEST(Spe, JoinsRecordsCutAnywhereBetweenChunks) {
  const std::string stream =
      spe_record(0xa, 1, '\x22' + packet(0x99, 7)) + spe_record(0xb, 2, packet(0x64, 5));
  const std::string other_cpu = trace_chunk(spe_record(0xc, 3), 0, 1);
  for (size_t first = 1; first < stream.size() - 2; ++first) {
    const Reading reading = read_bytes(spe_recording(trace_chunk(stream.substr(0, first), 0, 0) + other_cpu +
                                                     trace_chunk(stream.substr(first, 2), first, 0) +
                                                     trace_chunk(stream.substr(first + 2), first + 2, 0)),
                                       pc_and_time);
    EXPECT_THAT(reading.lines, ElementsAre("a@1", "b@2", "c@3")) << first;
    EXPECT_EQ(reading.tally[Loss::DamagedSpeRecords] + reading.tally[Loss::BadSpeBytes], 0);
  }
}

TEST(Spe, CountsWhatTwoSnapshotsShareOnce) {
  const std::string shared = spe_record(0xb, 2) + std::string(6, '\0');
  const std::string before = spe_record(0xa, 1) + std::string(6, '\0');
  const std::string chunks =
      trace_chunk(before + shared, 0, 0) + trace_chunk(shared + spe_record(0xc, 3), before.size(), 0);
  EXPECT_THAT(read_bytes(spe_recording(chunks), pc_and_time).lines, ElementsAre("a@1", "b@2", "c@3"));
}

TEST(Spe, FindsItsFeetAfterDamage) {
  const std::string bad_byte = spe_record(0xb, 2, "\xff");
  const std::string no_end = packet(0xb0, 0xd) + packet(0x98, 1);
  const Reading reading = read_bytes(
      spe_recording(trace_chunk(
          spe_record(0xa, 1) + bad_byte + spe_record(0xc, 3) + no_end + spe_record(0xe, 5) + no_end, 0, 0)),
      pc_and_time);
  EXPECT_THAT(reading.lines, ElementsAre("a@1", "c@3", "e@5"));
  EXPECT_EQ(reading.tally[Loss::BadSpeBytes], 1);
  EXPECT_EQ(reading.tally[Loss::DamagedSpeRecords], 3);
}

TEST(Spe, StartsAfreshWhereTheHardwareLostData) {
  const std::string cut = spe_record(0xa, 1) + packet(0xb0, 0xb) + "\xb2";
  const std::string gap =
      side_record(PERF_RECORD_AUX, bytes_of({0, cut.size(), PERF_AUX_FLAG_PARTIAL}), 0, 1);
  EXPECT_THAT(read_bytes(spe_recording(gap + trace_chunk(cut + spe_record(0xc, 3), 0, 0)), pc_and_time).lines,
              ElementsAre("a@1", "c@3"));
}

TEST(Spe, FindsThreadsFromContextThenSwitchesThenTheBuffer) {
  const std::string threads =
      comm_record(10, 1, "a", true) + fork_record(10, 11, 10, 2) + comm_record(20, 1, "b", true);
  const std::string switches =
      side_record(PERF_RECORD_SWITCH, "", 0, 100, pair(10, 11)) +
      side_record(PERF_RECORD_SWITCH, "", PERF_RECORD_MISC_SWITCH_OUT, 190, pair(10, 11)) +
      side_record(PERF_RECORD_SWITCH, "", 0, 200, pair(10, 10)) +
      side_record(PERF_RECORD_SWITCH_CPU_WIDE, bytes_of({pair(20, 20)}), PERF_RECORD_MISC_SWITCH_OUT, 300,
                  pair(10, 10));
  const std::string chunks =
      trace_chunk(
          spe_record(1, 150) + spe_record(2, 250) + spe_record(3, 350) + spe_record(4, 360, packet(0x64, 11)),
          0, 0) +
      trace_chunk(spe_record(5, 150), 0, 1, 11) + trace_chunk(spe_record(6, 150), 0, 2);
  const Reading reading = read_bytes(spe_recording(chunks + threads + switches), task);
  EXPECT_THAT(reading.lines, ElementsAre("1 10/11", "2 10/10", "3 20/20", "4 10/11", "5 10/11", "6 -1/-1"));
  EXPECT_EQ(reading.tally[Loss::UnknownThreadSamples], 1);
}

TEST(Spe, ConvertsTimerTicksToFindTheMapping) {
  const std::string scale = record(79, bytes_of({1, 5, 1000, 0x100, 0xff, 0x0101}));
  const std::string maps =
      mmap_record(7, 1, 0x1000, 0x10, 0, "/old") + mmap_record(7, 1700, 0x1000, 0x10, 0, "/new");
  // With the short timer these are ticks 0x110 and 0x120: 1680 and 1720 ns. The third has no time.
  const std::string chunk = trace_chunk(
      spe_record(0x1001, 0x10) + spe_record(0x1002, 0x20) + packet(0xb0, 0x1003) + '\x01', 0, 0, 7);
  EXPECT_THAT(read_bytes(spe_recording(scale + maps + chunk)).lines,
              ElementsAre("/new+2", "/new+3", "/old+1"));
}

TEST(Spe, CutsAStreamOnlyWhereARecordEnds) {
  std::mt19937_64 random(1);
  std::string stream;
  std::set<size_t> ends;
  // Payloads made of header bytes mislead a reading that starts inside one.
  const auto misleading = [&] {
    return (random() & 0x0100010001000100) | 0x00b000b000710071 >> (random() % 2 * 16);
  };
  while (stream.size() < 50000) {
    stream += spe_record(misleading(), misleading(), packet(0x98, 0x7101) + std::string(random() % 3, '\0'));
    ends.insert(stream.size());
  }
  size_t found = 0;
  for (size_t position = 0; position < stream.size(); position += 37) {
    const std::optional<size_t> end = spe_record_end_near(as_bytes(stream), position);
    ASSERT_TRUE(!end || ends.contains(*end)) << position;
    found += end.has_value();
  }
  EXPECT_GT(found, 1000);
}

TEST(Spe, LosesNothingBetweenThePiecesOfALongStream) {
  constexpr u64 count = 150000;
  std::string stream;
  for (u64 i = 1; i <= count; ++i) stream += spe_record(i, i, packet(0x98, i));
  const Reading reading = read_bytes(
      stream, [](const Recording&, const Sample& s) { return s.ip == s.spe->timestamp ? "" : "mixed"; });
  EXPECT_EQ(reading.tally.spe_records, count);
  EXPECT_EQ(reading.lines.back(), "");
}

TEST(Dump, JsonAndCsvKeepOddPathsAsText) {
  const Scratch scratch;
  const std::string path = "/a \"b\",c";
  write_file(scratch / "spe.data",
             spe_recording(mmap_record(7, 1, 0x1000, 0x10, 0, path) +
                           trace_chunk(spe_record(0x1001, 5) + spe_record(0x2000, 6), 0, 0, 7)));
  for (const auto& [flag, reader] :
       {std::pair("--csv", "csv.DictReader"), std::pair("--json", "json.load")}) {
    write_file(scratch / "rows", temper_output({"dump", flag, scratch / "spe.data"}));
    const std::string script = fmt::format(
        "import csv, json, sys\nfor row in {}(sys.stdin): print(row['pid'], row['file'] or '-')", reader);
    EXPECT_EQ(output_of({"python3", "-c", script}, scratch / "rows"), "7 " + path + "\n7 -\n");
  }
}

TEST(Dump, SaysWhenThereIsNoSpeOrNowhereToWrite) {
  const Scratch scratch;
  write_file(scratch / "plain.data", Builder{.records = sample(1, 1, 1)}.file());
  EXPECT_THAT(run_temper({"dump", scratch / "plain.data"}).err, HasSubstr("holds no Arm SPE data"));
  const Outcome full = run({"sh", "-c", R"("$0" dump "$1" >/dev/full)", temper_program(),
                            source_path("tests/recording/data/every-packet.spe")});
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("standard output"));
}

}  // namespace
}  // namespace temper::test
