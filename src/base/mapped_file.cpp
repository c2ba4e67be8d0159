#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"

namespace temper {
namespace {

FileDescriptor open_for_reading(const std::string& path) {
  FileDescriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor.is_open()) throw errno_error(path, "open it", "check the path and its permissions");
  return descriptor;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) : MappedFile(path, open_for_reading(path)) {}

MappedFile::MappedFile(std::string path, FileDescriptor descriptor)
    : path_(std::move(path)), descriptor_(std::move(descriptor)) {
  struct stat status {};
  if (fstat(descriptor_.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Error(path_, "not a regular file", "name a file, not a folder, pipe or device");
  }
  permissions_ = status.st_mode & 0777;
  const size_t size = status.st_size;
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_.get(), 0);
  if (start == MAP_FAILED) throw errno_error(path_, "map it", "raise the address-space limit (ulimit -v)");
  mapping_ = {static_cast<u8*>(start), Unmap{size}};
}

void MappedFile::Unmap::operator()(u8* start) const { munmap(start, size); }

}  // namespace temper
