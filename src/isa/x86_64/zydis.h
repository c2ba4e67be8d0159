#pragma once

#include <Zydis/Zydis.h>

#include <array>

#include "base/bytes.h"

namespace temper {

inline const ZydisDecoder& zydis_decoder() {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  return decoder;
}

// An instruction that has been decoded before, with its operands this time.
struct FullInstruction {
  explicit FullInstruction(Bytes bytes) {
    ZydisDecoderContext context;
    ZydisDecoderDecodeInstruction(&zydis_decoder(), &context, bytes.data(), bytes.size(), &decoded);
    ZydisDecoderDecodeOperands(&zydis_decoder(), &context, &decoded, operands.data(), decoded.operand_count);
  }

  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

}  // namespace temper
