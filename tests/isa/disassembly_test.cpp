#include "isa/disassembly.h"

#include <elf.h>
#include <gmock/gmock.h>

#include "support/emulation.h"
#include "support/paths.h"
#include "support/run.h"

namespace temper::test {
namespace {

constexpr u64 start = 0x401234;

// Has GNU as assemble the lines at `start`, each in 16 bytes of its own, and disassembles the result.
std::vector<std::string> round_trip(u16 machine, const std::vector<std::string>& lines) {
  const Scratch scratch;
  const bool is_x86 = machine == EM_X86_64;
  std::string source = is_x86 ? ".intel_syntax noprefix\n" : ".arch armv9-a+sve2+sme\n";
  source += "begin:\n";
  for (size_t i = 0; i < lines.size(); ++i) {
    source += ".org " + std::to_string(16 * i) + "\n" + lines[i] + "\n";
  }
  write_file(scratch / "code.s", source);
  const std::string tools = is_x86 ? "x86_64-linux-gnu-" : "aarch64-linux-gnu-";
  output_of({tools + "as", scratch / "code.s", "-o", scratch / "code.o"});
  output_of({tools + "ld", "-Ttext=0x401234", "-e0", scratch / "code.o", "-o", scratch / "code"});
  output_of({tools + "objcopy", "-Obinary", "-j.text", scratch / "code"});
  const std::string code = read_file(scratch / "code");
  std::vector<std::string> texts(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    texts[i] = disassemble(machine, as_bytes(code).subspan(16 * i), start + 16 * i);
  }
  return texts;
}

TEST(Disassembly, GivesBackWhatWasAssembledForX86) {
  const std::vector<std::string> lines = {"mov rax, qword ptr [rbx+rcx*8-0x10]",
                                          "lock cmpxchg dword ptr [rdi], esi",
                                          "add byte ptr [rax], 0x7f",
                                          "call qword ptr [rax+0x8]",
                                          "mov rax, qword ptr fs:[0x28]",
                                          "vfmadd231ps zmm1 {k1}, zmm2, zmm3",
                                          "endbr64"};
  EXPECT_EQ(round_trip(EM_X86_64, lines), lines);
  EXPECT_THAT(round_trip(EM_X86_64, {"call begin+0x1000", "js begin", "lea rdi, [rip+begin]"}),
              testing::ElementsAre("call 0x402234", "js 0x401234", "lea rdi, [0x401234]"));
}

TEST(Disassembly, MarksWhatIsNoInstruction) {
  EXPECT_EQ(disassemble(EM_X86_64, as_bytes("\x06"), start), "(bad)");
  EXPECT_EQ(disassemble(EM_X86_64, as_bytes("\xe8\x01"), start), "(bad)");
  EXPECT_EQ(disassemble(EM_AARCH64, as_bytes("\x1f\x20\x03"), start), "(bad)");
  EXPECT_EQ(disassemble(EM_AARCH64, as_bytes("\xff\xff\xff\xff"), start), ".inst 0xffffffff");
}

TEST(Disassembly, GivesBackWhatWasAssembledForAArch64) {
  SKIP_IF_EMULATED("there is no LLVM library for the emulated processor");
  const std::vector<std::string> lines = {"ldp x29, x30, [sp], #32",
                                          "mov w0, #7",
                                          "paciasp",
                                          "bti c",
                                          "ldaddal w0, w1, [x2]",
                                          "ld1w { z0.s }, p0/z, [x1, x2, lsl #2]",
                                          "histcnt z0.s, p1/z, z2.s, z3.s",
                                          "smstart",
                                          "fmopa za0.s, p0/m, p1/m, z0.s, z1.s"};
  EXPECT_EQ(round_trip(EM_AARCH64, lines), lines);
  EXPECT_THAT(
      round_trip(EM_AARCH64, {"bl begin+0x1000", "b.ne begin", "cbz x1, begin", "tbnz w2, #3, begin",
                              "adr x3, begin", "adrp x4, begin-0x3000", "ldr q5, begin"}),
      testing::ElementsAre("bl 0x402234", "b.ne 0x401234", "cbz x1, 0x401234", "tbnz w2, #3, 0x401234",
                           "adr x3, 0x401234", "adrp x4, 0x3fe000", "ldr q5, 0x401234"));
}

}  // namespace
}  // namespace temper::test
