#include "base/cursor.h"

#include <fmt/core.h>

#include "base/error.h"

namespace temper {

u64 Cursor::uleb() {
  u64 value = 0;
  for (u64 shift = 0;; shift += 7) {
    const u8 byte = read<u8>();
    if (shift < 64) value |= u64{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

i64 Cursor::sleb() {
  const size_t start = position_;
  const u64 value = uleb();
  const size_t bits = (position_ - start) * 7;
  return bits < 64 ? static_cast<i64>(value << (64 - bits)) >> (64 - bits) : static_cast<i64>(value);
}

std::string_view Cursor::c_string() {
  const std::string_view rest = as_text(bytes_.subspan(position_));
  const size_t length = rest.find('\0');
  if (length == std::string_view::npos) throw_cut_short();
  position_ += length + 1;
  return rest.substr(0, length);
}

void Cursor::throw_malformed(std::string_view problem) const {
  throw Malformed(fmt::format("{} {}", what_, problem));
}

void Cursor::throw_cut_short() const { throw_malformed("is cut short"); }

}  // namespace temper
