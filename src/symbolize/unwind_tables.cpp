#include "symbolize/unwind_tables.h"

namespace temper::symbolize {

Dwarf_CFI* UnwindTables::eh_frame(recording::FileId file) {
  const auto [entry, is_new] = eh_frames_.try_emplace(file);
  if (is_new) {
    const std::scoped_lock lock(files_.mutex(file));
    entry->second.reset(dwarf_getcfi_elf(files_.binary(file).image->handle()));
  }
  return entry->second.get();
}

Dwarf_CFI* UnwindTables::debug_frame(recording::FileId file) {
  const auto [entry, is_new] = debug_frames_.try_emplace(file);
  if (is_new) {
    const std::scoped_lock lock(files_.mutex(file));
    ElfImage* image = files_.binary(file).image.get();
    if (image->section(".debug_frame") == nullptr) image = files_.debug_file(file);
    if (image != nullptr && image->section(".debug_frame") != nullptr) entry->second = open_dwarf(*image);
  }
  return dwarf_getcfi(entry->second.get());
}

UnwindRule UnwindTables::read_rule(recording::Location location) {
  const ElfImage* image = files_.binary(location.file).image.get();
  std::optional<UnwindRule> rule;
  if (const std::optional<u64> address =
          image != nullptr ? image->address_at(location.offset) : std::nullopt) {
    rule = UnwindRule::read(eh_frame(location.file), *address, abi_);
    if (!rule) rule = UnwindRule::read(debug_frame(location.file), *address, abi_);
  }
  return rule ? std::move(*rule) : UnwindRule::by_frame_pointer(abi_);
}

}  // namespace temper::symbolize
