#pragma once

#include <absl/functional/function_ref.h>

#include <charconv>
#include <vector>

#include "base/bytes.h"

// Output that runs to gigabytes, where a formatting library's cost for each field would be most of the time.
namespace temper::report {

// Text that is added without checks, into room that was asked for beforehand.
class BulkText {
 public:
  void make_room(size_t size) {
    if (storage_.size() - size_ < size) storage_.resize(2 * (size_ + size));
  }

  // Where the next `size` characters go.
  char* extend(size_t size) {
    size_ += size;
    return storage_.data() + size_ - size;
  }

  BulkText& add(std::string_view text) {
    std::memcpy(extend(text.size()), text.data(), text.size());
    return *this;
  }
  BulkText& decimal(u64 value) { return digits<10>(value); }
  BulkText& hex(u64 value) { return add("0x").digits<16>(value); }

  template <int Base>
  BulkText& digits(u64 value) {
    size_ = std::to_chars(storage_.data() + size_, storage_.data() + storage_.size(), value, Base).ptr -
            storage_.data();
    return *this;
  }

  std::string_view view() const { return {storage_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  std::vector<char> storage_;
  size_t size_ = 0;
};

// Has the worker threads call make(0, text) ... make(count - 1, text), and passes the texts to `use` in
// order.
void make_text_in_order(size_t count, absl::FunctionRef<void(size_t, BulkText&)> make,
                        absl::FunctionRef<void(std::string_view)> use);

// Throws if standard output does not take it.
void print_bulk(std::string_view text);

}  // namespace temper::report
