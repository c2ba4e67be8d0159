#pragma once

#include <vector>

#include "base/bytes.h"

namespace temper {

// The writing counterpart of Cursor.
class ByteBuffer {
 public:
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  u8* data() { return bytes_.data(); }
  Bytes bytes() const { return bytes_; }

  void reserve(size_t size) { bytes_.reserve(size); }
  void append(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  void append(std::initializer_list<u8> bytes) { bytes_.insert(bytes_.end(), bytes); }
  void byte(u8 value) { bytes_.push_back(value); }
  void pad_to(size_t alignment) { bytes_.resize(align_up(size(), alignment)); }

  template <typename T>
  void write(const T& value) {
    append(Bytes(reinterpret_cast<const u8*>(&value), sizeof value));
  }

  void c_string(std::string_view text) {
    append(as_bytes(text));
    byte(0);
  }

  void uleb(u64 value) {
    for (; value >= 0x80; value >>= 7) byte(value | 0x80);
    byte(value);
  }

  void sleb(i64 value) {
    for (; !fits_signed(value, 7); value >>= 7) byte(value | 0x80);
    byte(value & 0x7f);
  }

 private:
  std::vector<u8> bytes_;
};

}  // namespace temper
