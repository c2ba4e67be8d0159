#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/file_descriptor.h"

namespace temper {

// A regular file, mapped read-only. Folders, devices and pipes are refused without blocking.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  // Maps a file that is already open; `path` names it in messages.
  MappedFile(std::string path, FileDescriptor descriptor);

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }
  Bytes bytes() const { return {mapping_.get(), mapping_.get_deleter().size}; }
  // The read, write and execute bits only.
  unsigned permissions() const { return permissions_; }

 private:
  struct Unmap {
    size_t size;
    void operator()(u8* start) const;
  };

  std::string path_;
  FileDescriptor descriptor_;
  std::unique_ptr<u8, Unmap> mapping_{nullptr, Unmap{0}};
  unsigned permissions_ = 0;
};

}  // namespace temper
