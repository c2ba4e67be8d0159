#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <zstd.h>

#include <random>

#include "recording/builder.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using namespace recording;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Builder small_recording(size_t samples = 3) {
  Builder builder{.records =
                      comm_record(7, 1, "app", true) + mmap_record(7, 2, 0x1000, 0x1000, 0x4000, "/app")};
  for (size_t i = 0; i < samples; ++i) builder.records += sample(7, 10 + i, 0x1000 + i % 0x1000);
  builder.features[3] = bytes_of({pair(4, 0x626f)});
  return builder;
}

// As perf writes it: one frame that is never closed, in pieces that end anywhere.
std::string compressed(const std::string& records, u32 type, size_t piece_size) {
  std::string frame(ZSTD_compressBound(records.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> stream(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_inBuffer in{records.data(), records.size(), 0};
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  ZSTD_compressStream2(stream.get(), &out, &in, ZSTD_e_flush);
  frame.resize(out.pos);
  std::string result;
  for (size_t at = 0; at < frame.size(); at += piece_size) {
    const std::string piece = frame.substr(at, piece_size);
    result += record(type, type == 81 ? piece : bytes_of({piece.size()}) + piece + "pad") + record(68, "");
  }
  return result;
}

TEST(PerfData, ReadsEveryFieldOfASample) {
  perf_event_attr attr = attribute(((u64{1} << 24) - 1));
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST;
  attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX | 1 << 19;
  attr.sample_regs_user = 0b1010;
  attr.sample_regs_intr = 0b1;
  const std::string body = bytes_of({100, 0x1234, pair(7, 8), 99, 0xda7a, 100, 100, 3, 1}) +
                           bytes_of({500, 1, 100, 0}) +                     // the counter
                           bytes_of({2, user_context, 0x1234}) +            // call chain
                           bytes_of({pair(4, 0x776172)}) +                  // raw
                           bytes_of({1, 31, 0xf0, 0x70, 1 | 9 << 4, 77}) +  // branch stack
                           bytes_of({2, 11, 33}) +                          // user registers
                           bytes_of({16, 0x57ac, 0, 8}) +                   // user stack
                           bytes_of({40, 0x42, 0, 2, 55, 0x9000, 1, 4096, 4096, 0});
  const Builder builder{.attributes = {attr},
                        .records = record(PERF_RECORD_SAMPLE, body, PERF_RECORD_MISC_KERNEL)};
  const Reading reading = read_bytes(builder.file(), [](const Recording&, const Sample& s) {
    const BranchEntry branch = s.branches.back();
    EXPECT_EQ(s.mode, CpuMode::Kernel);
    EXPECT_EQ(s.user_registers.get(2), std::nullopt);
    return fmt::format("{:x} {}/{} t{} {:x} cpu{} p{} {:x} {} {:x}>{:x} {} {} r{} {:x}/{} w{} {:x} i{} {:x}",
                       s.ip, s.pid, s.tid, s.time, s.data_address, s.cpu, s.period, u64{s.call_chain.back()},
                       as_text(s.raw.first(3)), u64{branch.from}, u64{branch.to}, branch.mispredicted(),
                       branch.cycles(), *s.user_registers.get(3), load<u64>(s.user_stack.data()),
                       s.user_stack.size(), s.weight, s.data_source, *s.interrupt_registers.get(0),
                       s.physical_address);
  });
  EXPECT_THAT(reading.lines,
              ElementsAre("1234 7/8 t99 da7a cpu3 p500 1234 raw f0>70 true 9 r33 57ac/8 w40 42 i55 9000"));
}

TEST(PerfData, TakesAttributesOfEverySizeInFilesAndPipes) {
  Builder builder = small_recording();
  for (const u32 size : {64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 200}) {
    builder.attribute_size = size;
    for (const std::string& contents : {builder.file(), builder.pipe()}) {
      EXPECT_THAT(read_bytes(contents).lines, ElementsAre("/app+4000", "/app+4001", "/app+4002")) << size;
    }
  }
}

TEST(PerfData, TellsEventsWithDifferentFieldsApart) {
  constexpr u64 both = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
  Builder builder{.attributes = {attribute(both), attribute(both | PERF_SAMPLE_PERIOD)}};
  builder.attributes[1].config = PERF_COUNT_HW_BRANCH_MISSES;
  for (const Words& words : {Words{100, 1}, Words{101, 2, 5}, Words{100, 3}, Words{999, 4}, Words{101, 5}}) {
    builder.records += record(PERF_RECORD_SAMPLE, bytes_of(words));
  }
  const Reading reading = read_bytes(builder.file(), [](const Recording& recording, const Sample& s) {
    return fmt::format("{} {} {}", s.ip, recording.events()[s.event].name, s.period);
  });
  EXPECT_THAT(reading.lines, ElementsAre("1 cycles 1000", "2 branch-misses 5", "3 cycles 1000"));
  EXPECT_EQ(reading.tally[Loss::UnknownEventSamples], 1);
  EXPECT_EQ(reading.tally[Loss::MalformedSamples], 1);
}

TEST(PerfData, GivesEachMemberOfAGroupItsAdvanceInEveryPiece) {
  constexpr u64 count = 40000;
  perf_event_attr attr = attribute(usual_fields | PERF_SAMPLE_READ);
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  Builder builder{.attributes = {attr, attr}};
  for (u64 i = 1; i <= count; ++i) builder.records += sample(7, i, 0, {2, 10 * i, 100, 3 * (i / 2), 101});
  const Reading reading = read_bytes(builder.file(), [](const Recording&, const Sample& s) {
    return fmt::format("{} {} {}", s.event, s.period, s.is_repeat);
  });
  EXPECT_EQ(reading.tally.sample_records, count);
  EXPECT_EQ(std::ranges::count(reading.lines, "0 10 false"), count);
  EXPECT_EQ(std::ranges::count(reading.lines, "1 3 true"), count / 2);
  EXPECT_EQ(reading.lines.size(), count + count / 2);
}

TEST(PerfData, JoinsDeferredCallChains) {
  const Builder builder{.attributes = {attribute(usual_fields | PERF_SAMPLE_CALLCHAIN)},
                        .records = sample(7, 1, 0xf1, {4, kernel_context, 0xf1, -u64{640}, 55}) +
                                   side_record(22, bytes_of({55, 2, 0xa1, 0xa2}), 0, 2)};
  Words chain;
  read_bytes(builder.file(), [&](const Recording&, const Sample& s) {
    chain.assign(s.call_chain.begin(), s.call_chain.end());
    return "";
  });
  EXPECT_THAT(chain, ElementsAre(kernel_context, 0xf1, user_context, 0xa1, 0xa2));
}

TEST(AddressSpaces, FollowForkExecAndRemappingByTimeWhateverTheOrderInTheFile) {
  std::vector<std::string> records{
      mmap_record(~0U, 0, 0xffff0000, 0x1000, 0xffff0000, "[kernel.kallsyms]_text"),
      mmap_record(1, 10, 0x1000, 0x3000, 0, "/shell"),
      sample(1, 15, 0x2001),
      fork_record(2, 2, 1, 20),
      sample(2, 25, 0x2002),
      mmap_record(1, 30, 0x2000, 0x1000, 0x500, "/lib (deleted)"),
      sample(1, 35, 0x2003),
      sample(1, 35, 0x3004),
      sample(2, 35, 0x2005),
      comm_record(2, 40, "app", true),
      sample(2, 45, 0x2006),
      mmap_record(2, 50, 0x2000, 0x1000, 0, "//anon"),
      sample(2, 55, 0x2007),
      comm_record(2, 60, "renamed", false),
      sample(2, 65, 0xffff0008),
      fork_record(2, 2, 1, 70),
      sample(2, 75, 0x2009)};
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::ranges::shuffle(records, std::mt19937(seed));
    Builder builder;
    for (const std::string& one : records) builder.records += one;
    const Reading reading = read_bytes(builder.file(), [](const Recording& recording, const Sample& s) {
      return fmt::format("{} {} {}", s.ip & 15, place_of(recording, s), recording.thread_name(s.tid, s.time));
    });
    EXPECT_THAT(reading.lines, ElementsAre("1 /shell+1001 ", "2 /shell+1002 ", "3 /lib+503 ",
                                           "4 /shell+2004 ", "5 /shell+1005 ", "6 ? app", "7 //anon+2007 app",
                                           "8 [kernel.kallsyms]+ffff0008 renamed", "9 /lib+509 "));
  }
}

TEST(AddressSpaces, FollowTheOrderOfTheFileWhenThereAreNoTimes) {
  Builder builder{.records = mmap_record(1, 0, 0x1000, 0x10, 0, "/a") + sample(1, 0, 0x1001) +
                             mmap_record(1, 0, 0x1000, 0x10, 0, "/b") + sample(1, 0, 0x1002)};
  builder.attributes[0].sample_id_all = 0;
  EXPECT_THAT(read_bytes(builder.file()).lines, ElementsAre("/a+1", "/b+2"));
}

TEST(AddressSpaces, EveryStateAgreesWithATableOfAllAddresses) {
  constexpr u64 size = 300;
  std::mt19937 random(1);
  MappingForest forest;
  std::vector<std::pair<MappingForest::Root, std::vector<Location>>> states(1);
  for (u64 address = 0; address < size; ++address) states[0].second.push_back({no_file, address});
  for (FileId file = 0; file < 400; ++file) {
    auto [root, table] = states[random() % 4 == 0 ? random() % states.size() : states.size() - 1];
    const Mapping mapping{random() % (size - 40), random() % 40, random(), file};
    for (u64 i = 0; i < mapping.size; ++i) table[mapping.start + i] = {file, mapping.offset + i};
    states.emplace_back(forest.with(root, mapping), table);
  }
  for (const auto& [root, table] : states) {
    AddressSpace space(forest, root, MappingForest::empty);
    for (u64 i = 0; i < size; ++i) ASSERT_TRUE(space.locate(i * 7 % size) == table[i * 7 % size]);
  }
}

TEST(PerfData, ReadsBothKindsOfCompressedRecord) {
  Builder builder = small_recording(5000);
  const Reading plain = read_bytes(builder.file());
  const std::string records = builder.records;
  for (const u32 type : {81, 83}) {
    builder.records = compressed(records, type, 333);
    EXPECT_EQ(read_bytes(builder.file()).lines, plain.lines);
    EXPECT_EQ(read_bytes(builder.pipe()).lines, plain.lines);
  }
  EXPECT_EQ(plain.lines.size(), 5000);
}

TEST(PerfData, RefusesDataThatExpandsWithoutReason) {
  std::string frame("\x28\xb5\x2f\xfd\x00\x58", 6);
  for (int block = 0; block < 10000; ++block) frame.append("\x02\x00\x10\x00", 4);  // 128 KiB of zeros
  const Builder builder{.records = record(81, frame)};
  EXPECT_THAT([&] { read_bytes(builder.file()); },
              testing::ThrowsMessage<Error>(HasSubstr("expand more than")));
}

TEST(PerfData, MergesTheFilesOfAFolder) {
  const Scratch scratch;
  Builder builder = small_recording(0);
  builder.features[24] = bytes_of({1});
  write_file(scratch / "data", builder.file());
  write_file(scratch / "data.0", sample(7, 30, 0x1001));
  write_file(scratch / "data.1", "");
  write_file(scratch / "data.2",
             compressed(sample(7, 10, 0x1002) + mmap_record(7, 20, 0x1000, 0x10, 0, "/new"), 83, 50));
  EXPECT_THAT(read_path(scratch.path()).lines, ElementsAre("/app+4002", "/new+1"));
  EXPECT_THAT(read_path(scratch / "data").lines, ElementsAre("/app+4002", "/new+1"));
  EXPECT_THAT(Recording(scratch.path()).warnings({}), ElementsAre());

  std::filesystem::remove(scratch / "data.1");
  EXPECT_THAT(read_path(scratch.path()).lines, ElementsAre("/app+4002", "/new+1"));
  EXPECT_THAT(Recording(scratch.path()).warnings({}), ElementsAre(testing::HasSubstr("cut short")));
}

TEST(PerfData, SaysWhatToDoWithAnotherFolderOrANamedPipe) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(run_temper({"inspect", scratch.path()}).err, testing::HasSubstr("no recording named 'data'"));
  EXPECT_THAT(run_temper({"inspect", scratch / "pipe"}).err, testing::HasSubstr("name it '-'"));
}

TEST(PerfData, GivesTheWholeSamplesOfAFileCutAnywhere) {
  const Builder builder = small_recording();
  const std::string whole = builder.file();
  const size_t data_start = whole.find(builder.records);
  const size_t sample_size = sample(0, 0, 0).size();
  const size_t samples_start = data_start + builder.records.size() - 3 * sample_size;
  for (size_t size = 0; size < whole.size(); ++size) {
    const Scratch scratch;
    write_file(scratch / "cut", whole.substr(0, size));
    if (size < data_start) {
      EXPECT_THROW(read_path(scratch / "cut"), Error) << size;
      continue;
    }
    const Reading reading = read_path(scratch / "cut");
    EXPECT_EQ(reading.lines.size(),
              std::min<size_t>(3, (std::max(size, samples_start) - samples_start) / sample_size));
    EXPECT_THAT(Recording(scratch / "cut").warnings(reading.tally).at(0), HasSubstr("cut short")) << size;
  }
}

TEST(PerfData, ReadsAFileThatPerfNeverFinished) {
  Builder builder = small_recording();
  std::string contents = builder.file();
  contents.resize(contents.find(builder.records) + builder.records.size());
  contents.replace(48, 8, bytes_of({0}));
  EXPECT_EQ(read_bytes(contents).lines.size(), 3);
}

TEST(PerfData, RandomDamageGivesAResultOrAnError) {
  Builder builder = small_recording(2);
  builder.attributes = {attribute(usual_fields | PERF_SAMPLE_CALLCHAIN), attribute()};
  builder.records += spe_description({0x410fd4f0}) + fork_record(8, 8, 7, 20) +
                     sample(8, 21, 0x1000, {1, 0x1000}) +
                     trace_chunk(packet(0xb0, 0x1000) + packet(0x64, 7) + packet(0x71, 30), 0, 0) +
                     compressed(sample(7, 40, 1, {0}), 83, 20);
  std::mt19937 random(1);
  int refusals = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string contents = round % 2 == 0 ? builder.file() : builder.pipe();
    for (int i = 0; i < 4; ++i) contents[random() % contents.size()] = random() % 2 == 0 ? 0xff : random();
    try {
      read_bytes(contents);
    } catch (const Error&) {
      ++refusals;
    }
  }
  EXPECT_THAT(refusals, AllOf(testing::Gt(0), testing::Lt(500)));
}

TEST(Inspect, CountsEveryKindOfLoss) {
  Builder builder = small_recording();
  builder.records += side_record(PERF_RECORD_LOST, bytes_of({100, 11}), 0, 20) +
                     side_record(PERF_RECORD_LOST_SAMPLES, bytes_of({5}), 0, 20) +
                     side_record(PERF_RECORD_THROTTLE, bytes_of({0, 0, 0}), 0, 20) +
                     side_record(PERF_RECORD_AUX, bytes_of({0, 0, 0xd}), 0, 20) +
                     record(PERF_RECORD_FORK, "") + sample(9, 30, 0x1000) + bytes_of({0});
  const Scratch scratch;
  write_file(scratch / "perf.data", builder.pipe());
  const std::string json = output_of({"sh", "-c", R"(cat "$0" | "$1" inspect --json - | tr -d ' \n')",
                                      scratch / "perf.data", temper_program()});
  for (const char* part :
       {R"("sample_records":4,"spe_records":0)", R"("hostname":"ob")", R"("lost_records":11)",
        R"("lost_samples":5)", R"("throttles":1)",
        R"("trace_truncations":1,"trace_gaps":1,"trace_collisions":1)", R"("malformed_records":1)",
        R"("unread_bytes":8)", R"("unmapped_samples":1)", R"({"path":"/app","build_id":null,"samples":3})"}) {
    EXPECT_THAT(json, HasSubstr(part));
  }
  EXPECT_THAT(temper_output({"inspect", scratch / "perf.data"}), HasSubstr("11  records lost"));
}

TEST(Inspect, RefusesOtherFilesByName) {
  const Scratch scratch;
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"some text\n", "neither a perf.data"},
      {read_file(temper_program()).substr(0, 1 << 20), "neither a perf.data"},
      {"2ELIFREP" + bytes_of({0, 0}), "big-endian"}};
  for (const auto& [contents, cause] : cases) {
    write_file(scratch / "input", contents);
    const Outcome outcome = run_temper({"inspect", scratch / "input"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(scratch / "input"), HasSubstr(cause)));
  }
}

TEST(Inspect, NamesTracesThatOtherCommandsRefuse) {
  const Scratch scratch;
  for (const auto& [type, name] : {std::pair(1U, "Intel PT"), std::pair(3U, "CoreSight")}) {
    write_file(scratch / "trace",
               Builder{.records = record(70, bytes_of({type})) + trace_chunk("data", 0, 0)}.file());
    EXPECT_THAT(temper_output({"inspect", scratch / "trace"}), HasSubstr(name));
    const Outcome outcome = run_temper({"dump", scratch / "trace"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(name), HasSubstr("perf inject --itrace")));
  }
}

}  // namespace
}  // namespace temper::test
