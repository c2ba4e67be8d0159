#include "isa/fixup.h"

namespace temper {
namespace {

template <typename Field>
bool store_if_fits(u8* field, u64 value) {
  if (!fits_signed(static_cast<i64>(value), 8 * sizeof(Field))) return false;
  store(field, static_cast<Field>(value));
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
  }
  return false;
}

}  // namespace temper
