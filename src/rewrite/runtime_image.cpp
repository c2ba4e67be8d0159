#include "rewrite/runtime_image.h"

asm(".pushsection .rodata\n"
    "temper_x86_64_runtime:\n"
    ".incbin \"" TEMPER_RUNTIME_DIR
    "/x86_64.bin\"\n"
    "temper_x86_64_runtime_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const temper::u8 temper_x86_64_runtime[],
    temper_x86_64_runtime_end[];

namespace temper {

RuntimeImage::RuntimeImage(u16 /*machine*/)
    : bytes(temper_x86_64_runtime, temper_x86_64_runtime_end),
      settings(load<RuntimeSettings>(bytes.data())) {}

EhFrame RuntimeImage::eh_frame(u64 address) const {
  return read_eh_frame(bytes.first(settings.eh_frame_end).subspan(settings.eh_frame_start),
                       address + settings.eh_frame_start);
}

}  // namespace temper
