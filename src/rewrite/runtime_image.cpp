#include "rewrite/runtime_image.h"

asm(".pushsection .rodata\n"
    ".irp machine, x86_64, aarch64\n"
    "temper_\\machine\\()_runtime:\n"
    ".incbin \"" TEMPER_RUNTIME_DIR
    "/\\machine\\().bin\"\n"
    "temper_\\machine\\()_runtime_end:\n"
    ".endr\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const temper::u8 temper_x86_64_runtime[],
    temper_x86_64_runtime_end[], temper_aarch64_runtime[], temper_aarch64_runtime_end[];

namespace temper {

RuntimeImage::RuntimeImage(u16 machine)
    : bytes(machine == EM_AARCH64 ? Bytes(temper_aarch64_runtime, temper_aarch64_runtime_end)
                                  : Bytes(temper_x86_64_runtime, temper_x86_64_runtime_end)),
      settings(load<RuntimeSettings>(bytes.data())) {}

EhFrame RuntimeImage::eh_frame(u64 address) const {
  return read_eh_frame(bytes.first(settings.eh_frame_end).subspan(settings.eh_frame_start),
                       address + settings.eh_frame_start);
}

}  // namespace temper
