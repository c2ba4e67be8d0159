#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "base/error.h"

namespace temper {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view write_remedy = "choose an output folder that exists, is writable and has room";

}  // namespace

OutputFile::OutputFile(std::string path, unsigned permissions) : path_(std::move(path)) {
  check_output_path(path_, {});
  const fs::path folder = fs::path(path_).parent_path();
  temporary_path_ = folder / fmt::format(".temper-{}-{:08x}", getpid(), std::random_device()());
  descriptor_ =
      FileDescriptor(open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
  if (!descriptor_.is_open()) throw errno_error(path_, "create it", write_remedy);
}

OutputFile::~OutputFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void OutputFile::append(Bytes bytes) {
  write_at(appended_, bytes);
  appended_ += bytes.size();
}

void OutputFile::write_at(u64 offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) throw errno_error(path_, "write it", write_remedy);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void OutputFile::commit() {
  // A program cannot be run while it is open for writing.
  descriptor_ = FileDescriptor();
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    throw errno_error(path_, "create it", write_remedy);
  }
  temporary_path_.clear();
}

void check_output_path(const std::string& output, std::span<const std::string> inputs) {
  std::error_code absent;
  if (fs::exists(output, absent) && !fs::is_regular_file(output, absent)) {
    throw Error(output, "the output exists and is not a regular file", "name a file");
  }
  for (const std::string& input : inputs) {
    if (fs::equivalent(output, input, absent)) {
      throw Error(output, "the output would replace an input", "choose another output path");
    }
  }
}

}  // namespace temper
