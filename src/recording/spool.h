#pragma once

#include <memory>
#include <vector>

#include "base/mapped_file.h"

struct ZSTD_DCtx_s;  // NOLINT(readability-identifier-naming): zstd's

namespace temper::recording {

// A private, nameless temporary file. Input that cannot be mapped where it is goes through one, which keeps
// it off the heap.
class Spool {
 public:
  // `subject` names the input in messages.
  explicit Spool(std::string subject);

  void append(Bytes bytes);
  MappedFile map() &&;

 private:
  std::string subject_;
  FileDescriptor descriptor_;
};

// Maps a regular file, or for "-" all of standard input.
MappedFile map_input(const std::string& path);

// The compressed records of a file are pieces of one zstd stream that is never closed.
class Decompressor {
 public:
  explicit Decompressor(const std::string& subject);

  // Ignores everything from the first damaged piece on.
  void add(Bytes piece);
  u64 ignored_bytes() const { return ignored_bytes_; }
  MappedFile map() && { return std::move(spool_).map(); }

 private:
  std::string subject_;
  Spool spool_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> stream_;
  std::vector<u8> buffer_;
  u64 bytes_in_ = 0;
  u64 bytes_out_ = 0;
  u64 ignored_bytes_ = 0;
};

}  // namespace temper::recording
