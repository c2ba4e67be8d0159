#include "symbolize/open_files.h"

#include <algorithm>

namespace temper::symbolize {

const FoundBinary& OpenFiles::binary(recording::FileId file) {
  Slot& slot = slots_[file];
  std::call_once(slot.binary_sought, [&] { slot.binary = finder_.binary(recorded_[file]); });
  return slot.binary;
}

ElfImage* OpenFiles::debug_file(recording::FileId file) {
  Slot& slot = slots_[file];
  std::call_once(slot.debug_sought, [&] {
    ElfImage* image = binary(file).image.get();
    if (image != nullptr && !image->has_debug_info()) {
      slot.separate_debug = finder_.debug_file(recorded_[file], *image);
      image = slot.separate_debug.get();
    }
    slot.debug = image;
  });
  return slot.debug;
}

const Kallsyms* OpenFiles::kallsyms() {
  std::call_once(kallsyms_sought_, [&] {
    const auto kernel =
        std::ranges::find(recorded_, recording::FileKind::Kernel, &recording::RecordedFile::kind);
    if (kernel != recorded_.end()) kallsyms_ = finder_.kallsyms(*kernel);
  });
  return kallsyms_.get();
}

}  // namespace temper::symbolize
