#include <elf.h>
#include <gtest/gtest.h>

#include <map>
#include <sstream>

#include "program/program.h"
#include "support/run.h"

namespace temper::test {
namespace {

// The text of each instruction, by address.
std::map<u64, std::string> disassemble(const std::string& path) {
  std::istringstream listing(output_of({"objdump", "-d", "-j", ".text", "--no-show-raw-insn", path}));
  std::map<u64, std::string> texts;
  for (std::string line; std::getline(listing, line);) {
    const size_t colon = line.find(":\t");
    if (colon != std::string::npos) texts[std::stoull(line, nullptr, 16)] = line.substr(colon + 2);
  }
  return texts;
}

// The maths library has x87, SSE, AVX and FMA code.
TEST(X86Decoder, AgreesWithObjdumpOnLengthsAndTargets) {
  const std::string library = "/lib/x86_64-linux-gnu/libm.so.6";
  SKIP_WITHOUT_FILE(library);
  const ElfFile elf(library);
  const Section& text = *elf.find_section(".text");
  std::vector<Instruction> instructions;
  ASSERT_EQ(Isa::for_machine(EM_X86_64)->decode(elf.contents(text), text.sh_addr, instructions),
            text.sh_size);

  const std::map<u64, std::string> expected = disassemble(library);
  size_t targets = 0;
  for (const Instruction& instruction : instructions) {
    const auto found = expected.find(instruction.address);
    // objdump joins fwait to the instruction after it.
    if (found == expected.end() && elf.bytes_from(instruction.address - 1)[0] == 0x9b) continue;
    ASSERT_NE(found, expected.end()) << std::hex << instruction.address;
    const bool is_relative = instruction.use == Use::Address || instruction.use == Use::Access;
    ASSERT_EQ(is_relative, found->second.find("(%rip)") != std::string::npos) << found->second;
    if (!is_relative && !instruction.is_direct()) continue;
    const std::string target = (std::ostringstream() << ' ' << std::hex << instruction.target << " <").str();
    ASSERT_NE(found->second.find(target), std::string::npos) << found->second;
    ++targets;
  }
  EXPECT_GT(targets, 10000U);
}

}  // namespace
}  // namespace temper::test
