#include "recording/spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zstd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.h"

namespace temper::recording {
namespace {

constexpr size_t buffer_size = 256 << 10;
constexpr u64 most_expansion = 2000;
constexpr u64 expansion_allowance = 64 << 20;
constexpr std::string_view spool_remedy = "set TMPDIR to a writable folder with room for the whole recording";

MappedFile spool_all(const std::string& name, int descriptor) {
  Spool spool(name);
  std::vector<u8> buffer(buffer_size);
  while (const ssize_t size = read(descriptor, buffer.data(), buffer.size())) {
    if (size < 0) throw errno_error(name, "read it", "check what writes to it");
    spool.append(Bytes(buffer).first(size));
  }
  return std::move(spool).map();
}

}  // namespace

Spool::Spool(std::string subject) : subject_(std::move(subject)) {
  std::error_code no_folder;
  const auto folder = std::filesystem::temp_directory_path(no_folder);
  descriptor_ = FileDescriptor(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!descriptor_.is_open()) throw errno_error(subject_, "make a temporary file for it", spool_remedy);
}

void Spool::append(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_.get(), bytes.data(), bytes.size());
    if (written < 0) throw errno_error(subject_, "copy it to a temporary file", spool_remedy);
    bytes = bytes.subspan(written);
  }
}

MappedFile Spool::map() && { return {subject_, std::move(descriptor_)}; }

MappedFile map_input(const std::string& path) {
  std::error_code absent;
  if (path != "-" && std::filesystem::is_fifo(path, absent)) {
    throw Error(path, "it is a pipe", "send the recording to standard input, and name it '-'");
  }
  if (path != "-") return MappedFile(path);
  const std::string name = "standard input";
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode)) {
    throw Error(name, "not a pipe or a file", "pipe a recording in, as from 'perf record -o -'");
  }
  if (S_ISREG(status.st_mode)) return {name, FileDescriptor(dup(STDIN_FILENO))};
  return spool_all(name, STDIN_FILENO);
}

Decompressor::Decompressor(const std::string& subject)
    : subject_(subject), spool_(subject), stream_(ZSTD_createDCtx(), ZSTD_freeDCtx), buffer_(buffer_size) {}

void Decompressor::add(Bytes piece) {
  bytes_in_ += piece.size();
  ZSTD_inBuffer in{piece.data(), piece.size(), 0};
  for (bool more = ignored_bytes_ == 0; more;) {
    ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(stream_.get(), &out, &in))) {
      in.pos = 0;
      break;
    }
    bytes_out_ += out.pos;
    if (bytes_out_ > expansion_allowance + most_expansion * bytes_in_) {
      throw Error(subject_, fmt::format("its records expand more than {} times", most_expansion),
                  "record without -z");
    }
    spool_.append(Bytes(buffer_).first(out.pos));
    more = in.pos < in.size || out.pos == out.size;
  }
  ignored_bytes_ += in.size - in.pos;
}

}  // namespace temper::recording
