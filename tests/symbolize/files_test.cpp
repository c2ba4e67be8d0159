// Finding the file behind a mapping, and the symbols in it.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <regex>

#include "report/made_recording.h"
#include "report/reports.h"
#include "support/emulation.h"

namespace temper::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using Samples = std::map<std::string, u64>;

constexpr u64 shift = 0x70000000;
constexpr u64 kernel_start = 0xffffffff81000000;
const std::string id = "00112233445566778899aabbccddeeff00112233";
const std::string other_id = "ff112233445566778899aabbccddeeff001122ff";
const std::string id_path = "/.build-id/00/" + id.substr(2);

class Files : public testing::Test {
 protected:
  std::string build(const std::string& path, Arguments flags = {},
                    const std::string& compiler = "gcc") const {
    fs::create_directories(fs::path(path).parent_path());
    flags.insert(flags.begin(), {compiler, "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id=0x" + id,
                                 source_path("tests/symbolize/programs/small.c"), "-o", path});
    output_of(flags);
    return path;
  }

  // One sample in a function that only the full symbol table has.
  void record(const std::string& binary, const std::string& recorded_path,
              const std::string& build_id = id) const {
    MadeRecording made;
    made.map_code(binary, shift, recorded_path, build_id);
    made.sample(shift + symbol_extent(binary, "hidden").start);
    made.save(recording_);
  }

  std::string found_name(const Arguments& options = {}) const {
    return report_json(recording_, options)["functions"][0]["name"];
  }
  Json found_line(const Arguments& options = {}) const {
    return report_json(recording_, options)["lines"][0]["line"];
  }

  void put(const std::string& path, const std::string& contents) const {
    fs::create_directories(fs::path(path).parent_path());
    write_file(path, contents);
  }

  void split_off_debug_file(const std::string& debug) const {
    fs::create_directories(fs::path(debug).parent_path());
    output_of({"objcopy", "--only-keep-debug", binary_, debug});
    output_of({"objcopy", "--strip-all", "--add-gnu-debuglink=" + debug, binary_});
  }

  Scratch scratch_;
  std::string binary_ = scratch_ / "small.so";
  std::string recording_ = scratch_ / "perf.data";
};

TEST_F(Files, AreFoundUnderTheSysrootInTheCacheOrWhereTheUserSays) {
  record(build(binary_), "/gone/libsmall.so");
  const Outcome missing = run_temper({"report", recording_});
  EXPECT_THAT(missing.err, AllOf(HasSubstr("/gone/libsmall.so: not found"), HasSubstr("--sysroot")));
  EXPECT_EQ(found_name(), "[unknown]");
  EXPECT_EQ(found_name({"--binary", binary_}), "hidden");
  put(scratch_ / "root/gone/libsmall.so", read_file(binary_));
  EXPECT_EQ(found_name({"--sysroot", scratch_ / "root"}), "hidden");
  put(scratch_ / "cache" + id_path + "/elf", read_file(binary_));
  EXPECT_EQ(found_name({"--build-id-cache", scratch_ / "cache"}), "hidden");
  EXPECT_THAT(run_temper({"report", recording_, "--build-id-cache", scratch_ / "typo"}).err,
              HasSubstr("typo: not a folder"));
}

TEST_F(Files, ADebugFileThatTheUserNamesServesItsBinary) {
  const std::string debug = scratch_ / "elsewhere/symbols";
  for (const std::string& recorded_id : {id, std::string()}) {
    record(build(binary_), binary_, recorded_id);
    split_off_debug_file(debug);
    EXPECT_EQ(found_name(), "[unknown]");
    EXPECT_EQ(found_name({"--binary", debug}), "hidden");
    EXPECT_EQ(found_line({"--binary", debug}), 9);
  }
  record(build(binary_), binary_, other_id);
  EXPECT_EQ(run_temper({"report", recording_, "--binary", debug}).status, 1);
}

TEST_F(Files, AnotherBuildIsNotUsedAndBothIdsAreShown) {
  record(build(binary_), binary_, other_id);
  const Outcome found = run_temper({"report", recording_});
  EXPECT_EQ(found.status, 0);
  EXPECT_THAT(found.err, AllOf(HasSubstr(binary_), HasSubstr(id), HasSubstr(other_id)));
  EXPECT_EQ(found_name(), "[unknown]");
  const Outcome named = run_temper({"report", recording_, "--binary", binary_});
  EXPECT_EQ(named.status, 1);
  EXPECT_THAT(named.err, AllOf(HasSubstr(id), HasSubstr(other_id)));
}

TEST_F(Files, OneThatChangedAfterARecordingWithoutIdsIsDoubted) {
  record(build(binary_), binary_, "");
  EXPECT_EQ(report_json(recording_)["files"][0]["status"], "found");
  fs::last_write_time(binary_, fs::last_write_time(recording_) + std::chrono::seconds(1));
  EXPECT_THAT(run_temper({"report", recording_}).err, HasSubstr("names may be wrong"));
  EXPECT_EQ(found_name(), "hidden");
}

TEST_F(Files, APipeOrADamagedFileCostsOnlyItsNames) {
  record(build(binary_), binary_, "");
  const std::string whole = read_file(binary_);
  for (const size_t size : {size_t{0}, size_t{40}, size_t{300}, whole.size() / 2}) {
    write_file(binary_, whole.substr(0, size));
    EXPECT_EQ(found_name(), "[unknown]") << size;
  }
  fs::remove(binary_);
  ASSERT_EQ(mkfifo(binary_.c_str(), 0600), 0);
  EXPECT_EQ(found_name(), "[unknown]");
}

TEST_F(Files, DebugFilesAreFoundByBuildId) {
  record(build(binary_), binary_);
  split_off_debug_file(scratch_ / "root/usr/lib/debug" + id_path + ".debug");
  EXPECT_EQ(found_name(), "[unknown]");
  EXPECT_EQ(found_name({"--sysroot", scratch_ / "root"}), "hidden");
  EXPECT_EQ(found_line({"--sysroot", scratch_ / "root"}), 9);
}

TEST_F(Files, DebugFilesAreFoundByLinkAndCheckedBySum) {
  record(build(binary_, {"-Wl,--build-id=none"}), binary_, "");
  const std::string debug = scratch_ / ".debug/small.debug";
  split_off_debug_file(debug);
  EXPECT_EQ(found_line(), 9);
  write_file(debug, read_file(debug) + "changed");
  EXPECT_EQ(found_line(), nullptr);
}

TEST_F(Files, NamesThatDwzMovedToASharedFileAreFound) {
  SKIP_WITHOUT_PROGRAM("dwz");
  const std::string shared = scratch_ / "shared.debug";
  output_of({"dwz", "-m", shared, build(binary_), build(scratch_ / "twin.so", {"-O1"})});
  MadeRecording made;
  made.map_code(binary_);
  const Extent inner = symbol_extent(binary_, "inner");
  for (u64 i = 0; i < inner.size; ++i) made.sample(inner.start + i);
  EXPECT_EQ(report_json(made.save(recording_))["inlined_functions"].at(0)["name"], "folded");
  fs::remove(shared);
  EXPECT_EQ(report_json(recording_)["inlined_functions"].at(0)["name"], "[unknown]");
}

TEST_F(Files, DebuginfodIsAskedOnlyIfConfigured) {
  SKIP_IF_EMULATED("there is no libdebuginfod for the emulated processor");
  SKIP_WITHOUT_FILE("/usr/lib/x86_64-linux-gnu/libdebuginfod.so.1");
  record(build(binary_), binary_);
  split_off_debug_file(scratch_ / "server/buildid/" + id + "/debuginfo");
  const auto report_with = [&](const std::string& servers) {
    return output_of({"env", "DEBUGINFOD_URLS=" + servers, "DEBUGINFOD_CACHE_PATH=" + scratch_ / "fetched",
                      temper_program(), "report", recording_});
  };
  EXPECT_THAT(report_with(""), HasSubstr("No source lines"));
  EXPECT_FALSE(fs::exists(scratch_ / "fetched"));
  EXPECT_THAT(report_with("file://" + scratch_ / "server"), HasSubstr("small.c:9"));
}

TEST_F(Files, PltStubsHaveTheNamesThatObjdumpGives) {
  struct Build {
    std::string target;
    Arguments flags;
  };
  for (const auto& [target, flags] :
       std::vector<Build>{{"x86_64", {}},
                          {"x86_64", {"-fuse-ld=lld"}},
                          {"x86_64", {"-fcf-protection", "-Wl,-z,ibtplt,-z,now"}},
                          {"x86_64", {"-m32"}},
                          {"aarch64", {}},
                          {"aarch64", {"-Wl,-z,pac-plt"}}}) {
    SKIP_WITHOUT_PROGRAM(target + "-linux-gnu-gcc");
    MadeRecording made(target);
    made.map_code(build(binary_, flags, target + "-linux-gnu-gcc"), shift);
    const std::string listing = output_of({target + "-linux-gnu-objdump", "-d", binary_});
    const std::regex label("\n([0-9a-f]+) <(\\w+@plt|hidden)>:");
    Samples expected;
    for (auto at = std::sregex_iterator(listing.begin(), listing.end(), label); at != std::sregex_iterator();
         ++at) {
      made.sample(shift + std::stoull(at->str(1), nullptr, 16) + 4);
      expected[at->str(2)] = 1;
    }
    EXPECT_EQ(expected.size(), 3);
    EXPECT_EQ(samples_by_name(report_json(made.save(recording_))["functions"]), expected)
        << testing::PrintToString(flags);
  }
}

TEST_F(Files, KernelAndModuleSymbolsComeFromKallsymsOfAnotherBoot) {
  put(scratch_ / "cache" + id_path + "/kallsyms",
      "ffffffff9a000000 T _text\nffffffff9a000100 t __alias\nffffffff9a000100 T schedule\nffffffff9a000200 t "
      "idle\n"
      "ffffffffc0501010 t crypt_map\t[dm_crypt]\nffffffffc0501400 t crypt_end\t[dm_crypt]\n");
  MadeRecording made;
  made.map("[kernel.kallsyms]_text", kernel_start, 0x1000, kernel_start, id);
  made.map("/lib/modules/6.1/dm-crypt.ko.xz", 0xffffffffc0000000, 0x1000, 0);
  for (const u64 address : {kernel_start + 0x1ff, kernel_start + 0x200, u64{0xffffffffc0000020}})
    made.sample(address);
  EXPECT_THAT(run_temper({"report", made.save(recording_)}).err, HasSubstr("no symbols for this kernel"));
  EXPECT_EQ(samples_by_name(report_json(recording_, {"--build-id-cache", scratch_ / "cache"})["functions"]),
            (Samples{{"schedule", 1}, {"idle", 1}, {"crypt_map", 1}}));

  // As `perf record --kcore` leaves it.
  put(scratch_ / "folder/kcore_dir/kallsyms", read_file(scratch_ / "cache" + id_path + "/kallsyms"));
  made.save(scratch_ / "folder/data");
  EXPECT_EQ(samples_by_name(report_json(scratch_ / "folder")["functions"]),
            (Samples{{"schedule", 1}, {"idle", 1}, {"crypt_map", 1}}));
}

TEST_F(Files, AVmlinuxIsShiftedToWhereTheKernelRan) {
  const std::string vmlinux = build(scratch_ / "vmlinux");
  MadeRecording made;
  made.map("[kernel.kallsyms]outer", kernel_start, 0x1000, kernel_start, id);
  made.sample(kernel_start + symbol_extent(vmlinux, "hidden").start - symbol_extent(vmlinux, "outer").start);
  made.save(recording_);
  EXPECT_EQ(found_name({"--binary", vmlinux}), "hidden");
  EXPECT_EQ(found_line({"--binary", vmlinux}), 9);
  output_of({"objcopy", "--only-keep-debug", vmlinux});
  EXPECT_EQ(found_line({"--binary", vmlinux}), 9);
}

TEST_F(Files, JitCodeIsNamedByItsPerfMap) {
  put(scratch_ / fmt::format("root/tmp/perf-{}.map", MadeRecording::pid),
      "\xef\xbb\xbf"
      "5000 10 LazyCompile: *add one\r\n\r\nnonsense\r\n0x5020 0x10 last");
  MadeRecording made;
  made.map("//anon", 0x5000, 0x1000, 0);
  for (const u64 address : {0x500f, 0x5010, 0x5020}) made.sample(address);
  EXPECT_EQ(
      samples_by_name(report_json(made.save(recording_), {"--sysroot", scratch_ / "root"})["functions"]),
      (Samples{{"LazyCompile: *add one", 1}, {"[unknown]", 1}, {"last", 1}}));
}

}  // namespace
}  // namespace temper::test
