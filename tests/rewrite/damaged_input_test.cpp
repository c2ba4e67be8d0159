#include <random>

#include "binary/elf_file.h"
#include "rewrite/harness.h"

namespace temper::test {
namespace {

// Each trial damages a few bytes of one table or section.
TEST(DamagedProgram, IsRewrittenOrRefusedButNeverCrashesTemper) {
  const Subject subject({"exceptions.cpp", gcc, "-O2 -fno-pie -no-pie -Wl,-q"});
  const ElfFile elf(subject.original());
  std::vector<std::pair<u64, u64>> regions{{0, sizeof(Elf64_Ehdr) + elf.segments().size_bytes()}};
  regions.insert(regions.end(), 8, {elf.header().e_shoff, elf.sections().size() * sizeof(Elf64_Shdr)});
  for (const Section& section : elf.sections()) {
    if (!elf.contents(section).empty()) regions.emplace_back(section.sh_offset, section.sh_size);
  }
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 150; ++trial) {
    std::string bytes = read_file(subject.original());
    const auto [start, size] = regions[random() % regions.size()];
    for (int i = 0; i < 4; ++i) bytes[start + random() % size] = static_cast<char>(random());
    write_file(subject.path("damaged"), bytes);
    Arguments command = trial % 2 == 0 ? Arguments{"optimize", "--shuffle", "1"}
                                       : Arguments{"instrument", "--counts", subject.counts()};
    command.insert(command.end(), {subject.path("damaged"), "-o", subject.path("out")});
    const Outcome outcome = run_temper(command);
    ASSERT_LE(outcome.status, 1) << "trial " << trial << ": " << outcome.err;
    if (outcome.status == 0) continue;
    ++refused;
    EXPECT_NE(outcome.err.find(subject.path("damaged")), std::string::npos) << outcome.err;
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace temper::test
