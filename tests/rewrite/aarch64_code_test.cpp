// What qemu forgives and a processor may not, checked in binutils' disassembly of the new code.

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "binary/elf_file.h"
#include "isa/isa.h"
#include "rewrite/aarch64_harness.h"

namespace temper::test {
namespace {

struct Line {
  u64 address;
  std::string mnemonic;
  std::string operands;

  bool touches_memory() const { return mnemonic.starts_with("ld") || mnemonic.starts_with("st"); }
};

std::vector<Line> disassemble(const std::string& program, const std::string& first,
                              const std::string& second) {
  const std::string text = output_of(
      {"aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", "-j", first, "-j", second, program});
  std::vector<Line> lines;
  for (const auto line : absl::StrSplit(text, '\n')) {
    const Arguments fields = absl::StrSplit(line, '\t');
    if (fields.size() < 2 || !fields[0].ends_with(':')) continue;
    lines.push_back({std::stoull(fields[0], nullptr, 16), fields[1], fields.size() > 2 ? fields[2] : ""});
  }
  return lines;
}

std::vector<Line> new_code(const std::string& program) {
  return disassemble(program, ".temper.text", ".temper.text.cold");
}

bool is_erratum_843419(std::span<const Line> code) {
  const std::string base = "[" + code[0].operands.substr(0, code[0].operands.find(','));
  const auto uses_page = [&](const Line& line) {
    return line.touches_memory() && line.operands.find(base) != std::string::npos;
  };
  return code[0].mnemonic == "adrp" && code[1].touches_memory() && (uses_page(code[2]) || uses_page(code[3]));
}

// In the order of their appearance.
std::vector<Register> registers_in(const Line& line) {
  std::vector<Register> registers;
  for (const auto word : absl::StrSplit(line.operands, absl::ByAnyChar(" ,[]!"))) {
    u32 number = 0;
    if (word == "sp") registers.push_back(31);
    if ((absl::StartsWith(word, "x") || absl::StartsWith(word, "w")) &&
        absl::SimpleAtoi(word.substr(1), &number)) {
      registers.push_back(number);
    }
  }
  return registers;
}

// A register that is taken for dead, or for unchanged, when it is not would break a dispatch or a probe.
TEST(AArch64Code, KnowsTheRegistersThatBinutilsNames) {
  const Isa& isa = *Isa::for_machine(EM_AARCH64);
  const Subject scalable({"aarch64/streaming.S aarch64/scalable.cpp", arm_gcc, "-O2 -march=armv8.5-a+sve"});
  for (const std::string& path : Arguments{"/usr/aarch64-linux-gnu/lib/libc.so.6",
                                           "/usr/aarch64-linux-gnu/lib/libm.so.6", scalable.original()}) {
    const ElfFile elf(path);
    const std::vector<Line> code = disassemble(path, ".text", ".plt");
    ASSERT_GT(code.size(), 200);
    std::map<std::string, std::string> wrong;
    for (const Line& line : code) {
      const Operation operation = isa.operation(elf.bytes_from(line.address), {.address = line.address});
      const std::vector<Register> named = registers_in(line);
      if (named.empty()) continue;
      const auto is_any = [&](std::initializer_list<std::string_view> stems) {
        return std::ranges::any_of(stems,
                                   [&](std::string_view stem) { return line.mnemonic.starts_with(stem); });
      };
      const bool starts_with_integer =
          line.operands.starts_with('x') || line.operands.starts_with('w') || line.operands.starts_with("sp");
      const bool has_result = starts_with_integer && line.operands.substr(1, 2) != "zr" &&
                              !is_any({"st", "cm", "cc", "tst", "cb", "tb", "br", "blr", "ret", "cas", "swp",
                                       "ldadd", "ldset", "ldclr"});
      const size_t results = !has_result                                                        ? 0
                             : is_any({"ldp"}) && line.operands.find("zr") == std::string::npos ? 2
                                                                                                : 1;
      RegisterSet written = 0;
      RegisterSet read = 0;
      for (size_t i = 0; i < named.size(); ++i) (i < results ? written : read) |= set_of(named[i]);
      if (is_any({"movk", "bfi", "bfxil"})) read |= written;
      const RegisterSet overwritten =
          operation.writes & ~operation.reads & ~(is_any({"blr"}) ? set_of(30) : 0);
      if ((read & ~operation.reads) != 0 || (written & ~operation.writes) != 0 ||
          (overwritten & ~written) != 0) {
        wrong[line.mnemonic] = line.operands;
      }
    }
    EXPECT_THAT(wrong, testing::IsEmpty()) << path;
  }
}

TEST(AArch64Code, AvoidsCortexA53Errata) {
  const Subject subject({"aarch64/errata.S driver.c", arm_gcc, "-O2 -Wl,--fix-cortex-a53-843419=adrp"});
  ASSERT_THAT(output_of({"aarch64-linux-gnu-nm", subject.original()}), testing::HasSubstr("e843419"));
  for (const std::string& rewritten : subject.every_rewrite()) {
    const std::vector<Line> code = new_code(rewritten);
    int sequences = 0;
    int multiplies = 0;
    for (size_t i = 0; i + 4 <= code.size(); ++i) {
      if (is_erratum_843419(std::span(code).subspan(i))) {
        ++sequences;
        ASSERT_LT(code[i].address % 0x1000, 0xff8) << rewritten;
      }
      if (code[i + 1].mnemonic == "madd" || code[i + 1].mnemonic == "msub") {
        ++multiplies;
        ASSERT_FALSE(code[i].touches_memory()) << rewritten;
      }
    }
    // All of them, so those that the linker broke are whole again.
    EXPECT_GE(sequences, 2200);
    EXPECT_GE(multiplies, 3);
  }
}

TEST(AArch64Code, KeepsExclusivePairsTogether) {
  const Subject subject({"aarch64/exclusive.S driver.c", arm_gcc, "-O2"});
  Arguments rewrites = subject.every_rewrite();
  for (int seed = 3; seed < 8; ++seed) rewrites.push_back(subject.shuffle(seed));
  for (const std::string& rewritten : rewrites) {
    Arguments pairs;
    std::string run;
    for (const Line& line : new_code(rewritten)) {
      if (line.mnemonic == "ldaxr" || line.mnemonic == "ldxp") run.clear();
      run += line.mnemonic + ";";
      if (line.mnemonic == "stlxr" || line.mnemonic == "stxp") pairs.push_back(run);
    }
    EXPECT_THAT(pairs, testing::UnorderedElementsAre("ldaxr;add;stlxr;", "ldaxr;tbnz;cmp;b.eq;stlxr;",
                                                     "ldxp;tbz;stxp;"))
        << rewritten;
  }
}

TEST(AArch64Code, ReplacesNarrowTablesWithPrivateOnes) {
  const Subject subject({"aarch64/tables.S driver.c", arm_gcc, "-O2"});
  const std::vector<Line> code = new_code(subject.optimize(subject.train()));
  int private_tables = 0;
  for (size_t i = 2; i < code.size(); ++i) {
    private_tables += code[i - 2].mnemonic == "adrp" && code[i].mnemonic == "ldrsw" ? 1 : 0;
  }
  // hot_entry_is_used and hot_no_free_register leave fewer than two registers free.
  EXPECT_EQ(private_tables, 7);
}

TEST(AArch64Code, GivesAPairedAddressToTheCopy) {
  const Subject subject({"aarch64/short_reach.S driver.c", arm_gcc, "-O2 -rdynamic"});
  const ElfFile elf(subject.shuffle(1));
  const SymbolTable symbols = elf.symbols(SHT_DYNSYM);
  std::map<std::string_view, bool> has_new_address;
  for (const Elf64_Sym& symbol : symbols.entries) {
    has_new_address[symbols.name(symbol)] = elf.find_section(".temper.text")->contains(symbol.st_value);
  }
  EXPECT_TRUE(has_new_address.at("hot_by_parts"));
  EXPECT_FALSE(has_new_address.at("hot_by_adr"));
  EXPECT_FALSE(has_new_address.at("hot_by_spilled_page"));
}

TEST(AArch64Code, SegmentsSuitPagesOf64KiB) {
  constexpr u64 page = 0x10000;
  const Subject subject({"calls.c", arm_gcc, "-O2"});
  for (const std::string& rewritten : subject.every_rewrite()) {
    const ElfFile elf(rewritten);
    u64 first_free_page = 0;
    for (const Elf64_Phdr& segment : elf.segments()) {
      if (segment.p_type != PT_LOAD) continue;
      EXPECT_EQ(segment.p_vaddr % page, segment.p_offset % page);
      EXPECT_GE(segment.p_vaddr,
                std::exchange(first_free_page, align_up(segment.p_vaddr + segment.p_memsz, page)));
    }
  }
}

}  // namespace
}  // namespace temper::test
