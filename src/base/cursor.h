#pragma once

#include <string_view>

#include "base/bytes.h"

namespace temper {

// Reads untrusted bytes in order. Any read past the end throws Malformed, naming `what` was being read.
class Cursor {
 public:
  Cursor(Bytes bytes, const char* what) : bytes_(bytes), what_(what) {}

  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }
  bool at_end() const { return position_ == bytes_.size(); }

  Cursor& seek(u64 position) {
    if (position > bytes_.size()) throw_cut_short();
    position_ = position;
    return *this;
  }

  Bytes take(u64 size) {
    if (size > remaining()) throw_cut_short();
    position_ += size;
    return bytes_.subspan(position_ - size, size);
  }

  void skip(u64 size) { take(size); }

  template <typename T>
  T read() {
    return load<T>(take(sizeof(T)).data());
  }

  // The next `count` values, in place.
  template <typename T>
  std::span<const T> array(u64 count) {
    if (count > remaining() / sizeof(T)) throw_cut_short();
    const u8* start = take(count * sizeof(T)).data();
    if (count != 0 && reinterpret_cast<uintptr_t>(start) % alignof(T) != 0) throw_malformed("is misaligned");
    return {reinterpret_cast<const T*>(start), count};
  }

  u64 uleb();
  i64 sleb();
  // Reads through the terminating NUL, which is not returned.
  std::string_view c_string();

  // Throws Malformed with the text "<what> <problem>".
  [[noreturn]] void throw_malformed(std::string_view problem) const;

 private:
  [[noreturn]] void throw_cut_short() const;

  Bytes bytes_;
  const char* what_;
  size_t position_ = 0;
};

}  // namespace temper
