// `convert` and `optimize` on x86-64 recordings.
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "binary/elf_file.h"
#include "recording/builder.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr u64 load_base = 0x550000000000;
constexpr u64 library = 0x7f0000000000;
constexpr u64 kernel = 0xffffffff81000000;

// Each instruction's offset is in its comment.
constexpr std::string_view assembly = R"(
  .text
  .globl main, leaf
  .type main, @function
main:
  .cfi_startproc
  test %edi, %edi  # 0
  je 2f            # 2
1:call leaf        # 4
2:dec %edi         # 9
  jg 1b            # b
  xor %eax, %eax   # d
  ret              # f
  .cfi_endproc
  .size main, . - main
  .type leaf, @function
leaf:
  .cfi_startproc
  ret              # 10
  .cfi_endproc
  .size leaf, . - leaf
  .section .note.GNU-stack, "", @progbits
)";

class FromRecording : public testing::Test {
 protected:
  void SetUp() override {
    // lld gives code an address that is not its offset.
    SKIP_WITHOUT_PROGRAM("ld.lld");
    write_file(scratch / "app.s", assembly);
    output_of({"gcc", "-fuse-ld=lld", "-pie", "-Wl,--build-id", scratch / "app.s", "-o", app});
    const ElfFile elf(app);
    build_id = as_text(elf.build_id());
    const SymbolTable symbols = elf.symbols(SHT_SYMTAB);
    for (const Elf64_Sym& symbol : symbols.entries) {
      if (symbols.name(symbol) == "main") {
        main = load_base + elf.offset_of(elf.bytes_from(symbol.st_value).data());
      }
    }
  }

  std::string mapping(u32 pid, const std::string& path, const std::string& id) const {
    return mmap_record(pid, 1, load_base, 0x1000, 0, path, as_bytes(id));
  }

  // Oldest first: each is a source and a target, and the fourth is mispredicted.
  std::string stack(u32 pid) const {
    const Words ends{library,    main,        main + 4,    main + 0x10, main + 0x10, main + 9,
                     main + 0xb, main + 4,    main + 4,    kernel,      kernel + 8,  main + 4,
                     main + 4,   main + 0x10, main + 0x10, main + 9,    main + 0xf,  library};
    Words words{ends.size() / 2};
    for (size_t i = ends.size(); i > 0; i -= 2) {
      words.insert(words.end(), {ends[i - 2], ends[i - 1], i == 8 ? 1U : 2U});
    }
    return sample(pid, 5, main + 9, words);
  }

  std::string write(const std::string& records, u64 branch_type = PERF_SAMPLE_BRANCH_ANY) {
    Builder builder{.attributes = {attribute(usual_fields | PERF_SAMPLE_BRANCH_STACK)}, .records = records};
    builder.attributes[0].branch_sample_type = branch_type;
    const std::string path = scratch / fmt::format("{}.data", ++recordings);
    write_file(path, builder.file());
    return path;
  }

  Outcome try_convert(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"convert", app, "-o", scratch / "out.fdata", "-p"});
    return run_temper(arguments);
  }

  std::string convert(const Arguments& arguments) const {
    const Outcome outcome = try_convert(arguments);
    return outcome.status == 0 ? read_file(scratch / "out.fdata") : outcome.err;
  }

  static std::string edges(int times) {
    return fmt::format(
        "1 main 2 1 main 4 0 {0}\n1 main 4 1 leaf 0 0 {1}\n1 main 4 1 main 9 0 {1}\n"
        "1 main b 1 main 4 {0} {0}\n1 main b 1 main d 0 {0}\n",
        times, 2 * times);
  }

  Scratch scratch;
  std::string app = scratch / "app";
  std::string build_id;
  u64 main = 0;
  int recordings = 0;
};

TEST_F(FromRecording, BranchStacksGiveBranchesAndFallThroughsAcrossInterrupts) {
  EXPECT_EQ(convert({write(mapping(7, app, "") + stack(7))}), "0 [unknown] 0 1 main 0 0 1\n" + edges(1));
}

TEST_F(FromRecording, RecordingsAddUpAndPidChoosesProcesses) {
  const std::string both =
      write(mapping(7, app, "") + mapping(8, app, "") + stack(7) + stack(8) + stack(8) + stack(9));
  EXPECT_THAT(convert({both}), HasSubstr(edges(3)));
  EXPECT_THAT(convert({both, "--pid", "8"}), HasSubstr(edges(2)));
  EXPECT_THAT(convert({both, write(mapping(7, app, "") + stack(7)), "--pid", "7"}), HasSubstr(edges(2)));
  EXPECT_THAT(convert({both, "--pid", "9"}), HasSubstr("check --pid"));
}

TEST_F(FromRecording, StacksOfOneKindOfBranchGiveNoFallThroughs) {
  EXPECT_THAT(convert({write(mapping(7, app, "") + stack(7), PERF_SAMPLE_BRANCH_COND)}),
              AllOf(HasSubstr("1 main b 1 main 4"), Not(HasSubstr("1 main d"))));
}

TEST_F(FromRecording, SpeGoesByTheEventBitsAndLeavesWrongPathsOut) {
  constexpr u64 retired = 2;
  constexpr u64 not_taken = 64;
  const auto branch = [&](u64 events, const std::string& target) {
    return packet(0xb0, main + 0xb) + packet(0x4a, 1) + packet(0x42, events) + target + packet(0x71, 5);
  };
  const std::string to_loop = packet(0xb1, main + 4);
  const std::string load = packet(0xb0, main + 9) + packet(0x49, 0) + packet(0x42, retired) + packet(0x71, 5);
  const auto recording_of = [&](const std::string& bytes) {
    return write(spe_description() + mapping(7, app, "") + trace_chunk(bytes, 0, 0, 7),
                 PERF_SAMPLE_BRANCH_CALL_STACK);
  };
  EXPECT_EQ(
      convert({recording_of(branch(retired, to_loop) + branch(0, to_loop) + branch(retired | not_taken, "") +
                            branch(retired | not_taken, to_loop) + load)}),
      "1 main b 1 main 4 0 1\n1 main b 1 main d 0 2\n");
  EXPECT_EQ(convert({recording_of(load)}), "no_lbr arm_spe:\n1 main 9 1\n");
}

TEST_F(FromRecording, ReadsStandardInputAndGivesTheSameAtAnyThreadCount) {
  std::string records = mapping(7, app, "");
  const std::string one = stack(7);
  for (int i = 0; i < 20000; ++i) records += one;
  const std::string path = write(records);
  for (const char* threads : {"1", "5"}) {
    temper_output({"convert", app, "-p", "-", "-o", scratch / "out.fdata", "--threads", threads}, path);
    EXPECT_EQ(read_file(scratch / "out.fdata"), "0 [unknown] 0 1 main 0 0 20000\n" + edges(20000));
  }
}

TEST_F(FromRecording, CallStackModeIsNotHistory) {
  EXPECT_EQ(convert({write(mapping(7, app, "") + stack(7), PERF_SAMPLE_BRANCH_CALL_STACK)}),
            "no_lbr cycles:\n1 main 9 1\n");
}

TEST_F(FromRecording, FindsARenamedBinary) {
  EXPECT_THAT(convert({write(mapping(7, "/other/app", "") + stack(7))}), HasSubstr(edges(1)));
  const std::string namesake = mapping(8, app, "something else") + stack(8);
  EXPECT_THAT(convert({write(mapping(7, "/old-name", build_id) + stack(7) + namesake)}), HasSubstr(edges(1)));

  const std::string without_id = mapping(7, "/old-name", "") + stack(7);
  EXPECT_THAT(convert({write(without_id)}), HasSubstr(edges(1)));
  EXPECT_THAT(convert({write(without_id, PERF_SAMPLE_BRANCH_CALL_STACK)}),
              HasSubstr("give the binary that name again"));
}

TEST_F(FromRecording, AnotherBuildIsAnErrorWithBothIds) {
  for (const std::string& path : {app, std::string("/old-name")}) {
    const Outcome outcome = try_convert({write(mapping(7, path, "\x12\x34\x56\x78") + stack(7))});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("12345678"), HasSubstr(absl::BytesToHexString(build_id))));
    EXPECT_FALSE(std::filesystem::exists(scratch / "out.fdata"));
  }
}

TEST_F(FromRecording, BareSamplesWithoutIdsAreDoubtedIfTheBinaryIsNewer) {
  const std::string without_id = write(mapping(7, app, "") + stack(7), PERF_SAMPLE_BRANCH_CALL_STACK);
  const std::string with_id = write(mapping(7, app, build_id) + stack(7), PERF_SAMPLE_BRANCH_CALL_STACK);
  EXPECT_EQ(try_convert({without_id}).err, "");
  std::filesystem::last_write_time(app, std::filesystem::last_write_time(with_id) + std::chrono::seconds(1));
  EXPECT_THAT(try_convert({without_id}).err, HasSubstr("may be for another build"));
  EXPECT_EQ(try_convert({with_id}).err, "");
}

TEST_F(FromRecording, TheOutputReplacesNoPartOfARecording) {
  Builder builder{.records = mapping(7, app, "")};
  const std::string file = scratch / "perf.data";
  write_file(file, Builder{.records = builder.records + sample(7, 5, main)}.file());
  builder.features[24] = bytes_of({1});
  write_file(scratch / "data", builder.file());
  write_file(scratch / "data.0", sample(7, 5, main));
  for (const char* command : {"convert", "optimize"}) {
    for (const std::string& output : {scratch / "data", scratch / "data.0"}) {
      EXPECT_THAT(run_temper({command, app, "-p", scratch.path(), "-o", output}).err,
                  HasSubstr("would replace an input"));
    }
    EXPECT_THAT(run_temper({command, app, "-p", "-", "-o", file}, file).err,
                HasSubstr("would replace an input"));
  }
  EXPECT_EQ(convert({scratch.path()}), "no_lbr cycles:\n1 main 0 1\n");
}

TEST_F(FromRecording, BranchesThatAreNotInTheCodeAreAnError) {
  main += 1;
  EXPECT_THAT(convert({write(mapping(7, app, "") + stack(7))}), HasSubstr("fit no code"));
}

TEST_F(FromRecording, TimerSamplesConvertAsPerf2boltDoesAndOrderFunctions) {
  SKIP_WITHOUT_PROGRAM("perf2bolt");
  const std::string data = scratch / "perf.data";
  output_of(
      {"gcc", "-O2", "-Wl,--emit-relocs", source_path("tests/recording/programs/branches.c"), "-o", app});
  if (run({"perf", "record", "-N", "-e", "cpu-clock:u", "-c", "100000", "-o", data, app, "3000"}).status !=
      0) {
    GTEST_SKIP() << "perf_event_open is not allowed here";
  }
  const std::string ours = convert({data});
  EXPECT_THAT(ours, AllOf(StartsWith("no_lbr cpu-clock:u:\n"), HasSubstr("\n1 sort ")));
  output_of({"perf2bolt", "--ba", app, "-p", data, "-o", scratch / "bolt.fdata"});
  const std::string ours_sorted = output_of({"sort", scratch / "out.fdata"});
  EXPECT_EQ(ours_sorted,
            output_of({"sh", "-c", R"(grep -v -e @PLT -e '^0 ' "$0" | sort)", scratch / "bolt.fdata"}));

  temper_output({"optimize", app, "-p", data, "-o", scratch / "tuned"});
  temper_output({"optimize", app, "-p", scratch / "out.fdata", "-o", scratch / "from-fdata"});
  EXPECT_EQ(output_of({scratch / "tuned", "3"}), output_of({app, "3"}));
  EXPECT_TRUE(read_file(scratch / "tuned") == read_file(scratch / "from-fdata"));

  // The copy has a build id of its own.
  output_of({"perf", "record", "-N", "-e", "cpu-clock:u", "-o", data, scratch / "tuned", "300"});
  EXPECT_THAT(convert({data}), HasSubstr("with build id"));
}

TEST_F(FromRecording, SamplesPutTheBusierFunctionFirst) {
  output_of({"gcc", "-O2", source_path("tests/recording/programs/branches.c"), "-o", app});
  for (const auto& [sort, sift] : {std::pair(1000, 10), std::pair(10, 1000)}) {
    write_file(scratch / "samples", fmt::format("no_lbr\n1 sort 0 {}\n1 sift 0 {}\n", sort, sift));
    temper_output({"optimize", app, "-p", scratch / "samples", "-o", scratch / "tuned"});
    const std::string symbols = output_of({"nm", "--numeric-sort", scratch / "tuned"});
    EXPECT_EQ(symbols.rfind(" sort\n") < symbols.rfind(" sift\n"), sort > sift);
  }
}

}  // namespace
}  // namespace temper::test
