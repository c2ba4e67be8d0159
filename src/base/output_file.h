#pragma once

#include <span>
#include <string>

#include "base/bytes.h"
#include "base/file_descriptor.h"

namespace temper {

// A file that appears at its path whole, on commit(), or not at all.
class OutputFile {
 public:
  // The umask applies to `permissions`.
  explicit OutputFile(std::string path, unsigned permissions = 0666);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void append(Bytes bytes);
  // Safe to call from several threads.
  void write_at(u64 offset, Bytes bytes) const;
  void commit();

 private:
  std::string path_;
  std::string temporary_path_;
  FileDescriptor descriptor_;
  u64 appended_ = 0;
};

// Throws if writing `output` would replace one of `inputs`, or something that is not a regular file.
void check_output_path(const std::string& output, std::span<const std::string> inputs);

}  // namespace temper
