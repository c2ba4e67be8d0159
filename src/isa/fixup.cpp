#include "isa/fixup.h"

namespace temper {
namespace {

template <typename Field>
bool store_if_fits(u8* field, u64 value) {
  if (!fits_signed(static_cast<i64>(value), 8 * sizeof(Field))) return false;
  store(field, static_cast<Field>(value));
  return true;
}

void set_bits(u8* word, unsigned lowest, unsigned count, u64 value) {
  const u32 mask = ((1U << count) - 1) << lowest;
  store<u32>(word, (load<u32>(word) & ~mask) | ((value << lowest) & mask));
}

bool set_branch(u8* word, unsigned lowest, unsigned count, u64 distance) {
  if (!fits_signed(static_cast<i64>(distance), count + 2) || distance % 4 != 0) return false;
  set_bits(word, lowest, count, distance / 4);
  return true;
}

bool set_page(u8* word, i64 pages) {
  if (!fits_signed(pages, 21)) return false;
  set_bits(word, 29, 2, pages);
  set_bits(word, 5, 19, pages >> 2);
  return true;
}

}  // namespace

bool apply_fixup(const Fixup& fixup, u8* bytes, u64 address, u64 target_address) {
  u8* field = bytes + fixup.offset;
  const u64 value = target_address + fixup.addend;
  const u64 distance = value - (address + fixup.offset);
  switch (fixup.kind) {
    case FixupKind::Absolute32:
      return store_if_fits<i32>(field, value);
    case FixupKind::Absolute64:
      store(field, value);
      return true;
    case FixupKind::Relative8:
      return store_if_fits<i8>(field, distance);
    case FixupKind::Relative32:
      return store_if_fits<i32>(field, distance);
    case FixupKind::Branch14:
      return set_branch(field, 5, 14, distance);
    case FixupKind::Branch19:
      return set_branch(field, 5, 19, distance);
    case FixupKind::Branch26:
      return set_branch(field, 0, 26, distance);
    case FixupKind::Page21:
      return set_page(field,
                      (static_cast<i64>(value) >> 12) - static_cast<i64>((address + fixup.offset) >> 12));
    case FixupKind::PageOffset12:
      set_bits(field, 10, 12, value);
      return true;
    case FixupKind::PageOffset9:
      set_bits(field, 10, 9, value / 8);
      return true;
  }
  return false;
}

}  // namespace temper
