#include "program/plt.h"

#include <algorithm>
#include <array>

#include "program/page_uses.h"

namespace temper {

bool PltStub::never_returns() const {
  static constexpr auto names = std::to_array<std::string_view>({
      "abort",
      "exit",
      "_exit",
      "_Exit",
      "quick_exit",
      "pthread_exit",
      "longjmp",
      "_longjmp",
      "siglongjmp",
      "__longjmp_chk",
      "__assert_fail",
      "__stack_chk_fail",
      "__chk_fail",
      "__cxa_throw",
      "__cxa_rethrow",
      "__cxa_bad_cast",
      "__cxa_bad_typeid",
      "__cxa_call_unexpected",
      "__cxa_throw_bad_array_new_length",
      "_Unwind_Resume",
      "_ZSt9terminatev",
  });
  const bool is_standard_thrower = name.starts_with("_ZSt") && name.find("__throw_") < 8;
  return is_standard_thrower || std::ranges::find(names, name) != names.end();
}

std::vector<PltStub> find_plt_stubs(const ElfFile& elf, const Isa& isa, const DataScan& data) {
  std::vector<PltStub> stubs;
  for (const Section& section : elf.sections()) {
    if (!section.is_code() || !is_plt(section)) continue;
    std::vector<Instruction> instructions;
    isa.decode(elf.contents(section), section.sh_addr, instructions);
    u64 start = section.sh_addr;
    for (const Instruction& instruction : instructions) {
      u64 slot = instruction.use == Use::Access ? instruction.target : 0;
      if (instruction.use == Use::Page) {
        const PageUses uses = find_page_uses(isa, elf.contents(section), instructions,
                                             &instruction - instructions.data(), PageSearch::FirstUse);
        if (!uses.found.empty()) slot = uses.found[0].address;
      }
      if (const auto import = data.imports.find(slot); import != data.imports.end()) {
        stubs.push_back({start, import->second});
      }
      if (!instruction.may_continue() || instruction.is_padding()) start = instruction.end();
    }
  }
  std::ranges::sort(stubs, {}, &PltStub::address);
  return stubs;
}

}  // namespace temper
