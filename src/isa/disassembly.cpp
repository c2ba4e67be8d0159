#include "isa/disassembly.h"

#include <absl/strings/ascii.h>
#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/terminal.h"
#include "isa/x86_64/zydis.h"

namespace temper {
namespace {

using TextBuffer = std::array<char, 256>;

ZydisFormatter make_x86_formatter() {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                             ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  return formatter;
}

std::string x86_text(Bytes bytes, u64 address) {
  static const ZydisFormatter formatter = make_x86_formatter();
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  TextBuffer text;
  const bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis_decoder(), bytes.data(), bytes.size(),
                                                            &decoded, operands.data())) &&
                        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
                            &formatter, &decoded, operands.data(), decoded.operand_count_visible, text.data(),
                            text.size(), address, nullptr));
  return is_valid ? text.data() : "(bad)";
}

// The part of llvm-c/Disassembler.h that is needed. The library is over 100 MB, so it is not linked.
class Llvm {
 public:
  using Context = std::unique_ptr<void, void (*)(void*)>;

  Llvm() {
    for (const char* part : {"TargetInfo", "TargetMC", "Disassembler"}) {
      const auto initialize = function<void (*)()>(fmt::format("LLVMInitializeAArch64{}", part).c_str());
      if (initialize == nullptr) {
        warn("AArch64 instructions are shown as numbers; for text, install libLLVM 15 or later (libllvm22)");
        return;
      }
      initialize();
    }
    is_usable_ = true;
  }

  // Null if there is no library.
  Context new_context() const {
    return {is_usable_ ? create_("aarch64-linux-gnu", "", "+all", nullptr, 0, nullptr, nullptr) : nullptr,
            dispose_};
  }

  // Empty if the word is not an instruction.
  std::string text(const Context& context, u32 word) const {
    TextBuffer text;
    return disassemble_(context.get(), &word, sizeof word, 0, text.data(), text.size()) == 0 ? ""
                                                                                             : text.data();
  }

 private:
  // The feature "+all" came with version 15, and the library's name changed with 18.
  static void* open_newest() {
    for (int version = 40; version >= 15; --version) {
      for (const std::string& name :
           {fmt::format("libLLVM.so.{}.1", version), fmt::format("libLLVM-{}.so", version)}) {
        if (void* handle = dlopen(name.c_str(), RTLD_LAZY)) return handle;
      }
    }
    return nullptr;
  }

  template <typename Function>
  Function function(const char* name) const {
    return handle_ != nullptr ? reinterpret_cast<Function>(dlsym(handle_, name)) : nullptr;
  }

  void* handle_ = open_newest();
  bool is_usable_ = false;
  void* (*create_)(const char* triple, const char* cpu, const char* features, void*, int, void*,
                   void*) = function<decltype(create_)>("LLVMCreateDisasmCPUFeatures");
  void (*dispose_)(void*) = function<decltype(dispose_)>("LLVMDisasmDispose");
  size_t (*disassemble_)(void* context, void* bytes, u64 size, u64 address, char* text,
                         size_t text_size) = function<decltype(disassemble_)>("LLVMDisasmInstruction");
};

bool is_adrp(u32 word) { return (word & 0x9f000000) == 0x90000000; }

bool ends_with_distance(u32 word) {
  return (word & 0x7c000000) == 0x14000000 ||  // b, bl
         (word & 0x7c000000) == 0x34000000 ||  // cbz, cbnz, tbz, tbnz
         (word & 0xff000000) == 0x54000000 ||  // b.cond
         (word & 0x1f000000) == 0x10000000 ||  // adr, adrp
         (word & 0x3b000000) == 0x18000000;    // literal loads
}

std::string aarch64_text(u32 word, u64 address) {
  static const Llvm llvm;
  thread_local const Llvm::Context context = llvm.new_context();
  std::string text = context ? llvm.text(context, word) : "";
  if (text.empty()) return fmt::format(".inst {:#010x}", word);
  text.resize(std::min(text.size(), text.find("//")));
  std::ranges::replace(text, '\t', ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  const size_t operand = text.rfind('#');
  if (!ends_with_distance(word) || operand == std::string::npos) return text;
  const u64 origin = is_adrp(word) ? address & ~u64{0xfff} : address;
  return fmt::format("{}{:#x}", text.substr(0, operand),
                     origin + std::strtoll(&text[operand + 1], nullptr, 0));
}

}  // namespace

std::string disassemble(u16 machine, Bytes bytes, u64 address) {
  if (machine == EM_X86_64) return x86_text(bytes, address);
  return bytes.size() >= sizeof(u32) ? aarch64_text(load<u32>(bytes.data()), address) : "(bad)";
}

}  // namespace temper
