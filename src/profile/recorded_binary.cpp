#include "profile/recorded_binary.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace temper {
namespace {

namespace fs = std::filesystem;
using recording::FileKind;
using recording::RecordedFile;

bool has_extent_of(const RecordedFile& file, const ElfFile& elf) {
  return std::ranges::any_of(elf.segments(), [&](const Elf64_Phdr& segment) {
    const auto fits = [&](u64 page) {
      return file.code_start == segment.p_offset / page * page &&
             file.code_end == align_up(segment.p_offset + segment.p_filesz, page);
    };
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           (fits(4096) || fits(16384) || fits(65536));
  });
}

class Finder {
 public:
  Finder(const recording::Recording& recording, const ElfFile& elf)
      : recording_(recording),
        elf_(elf),
        build_id_(absl::BytesToHexString(std::string(as_text(elf.build_id())))),
        real_path_(fs::weakly_canonical(elf.path())) {}

  RecordedBinary find() {
    found_.has_same_build_id = choose([&](const RecordedFile& file) { return file.has_build_id(build_id_); });
    if (found_.has_same_build_id) return found_;
    const auto same_path = [&](const RecordedFile& file) { return file.path == real_path_; };
    const auto same_name = [&](const RecordedFile& file) {
      const fs::path name = fs::path(file.path).filename();
      return name == real_path_.filename() || name == fs::path(elf_.path()).filename();
    };
    if (choose(same_path) || choose(same_name)) {
      for (size_t id = 0; id < files().size(); ++id) {
        if (found_.is_binary[id] && !files()[id].build_id.empty()) throw another_build(files()[id]);
      }
      return found_;
    }
    choose([&](const RecordedFile& file) { return file.build_id.empty() && has_extent_of(file, elf_); });
    if (std::ranges::count(found_.is_binary, true) != 1) throw not_found();
    found_.guessed_path = files()[std::ranges::find(found_.is_binary, true) - found_.is_binary.begin()].path;
    return found_;
  }

 private:
  const std::vector<RecordedFile>& files() const { return recording_.files(); }

  // Returns whether any file matches.
  bool choose(absl::FunctionRef<bool(const RecordedFile&)> matches) {
    found_.is_binary.clear();
    for (const RecordedFile& file : files()) {
      found_.is_binary.push_back(file.kind == FileKind::File && matches(file));
    }
    return std::ranges::count(found_.is_binary, true) != 0;
  }

  std::string own_id() const { return build_id_.empty() ? "no build id" : "build id " + build_id_; }

  Error another_build(const RecordedFile& file) const {
    return {recording_.path(),
            fmt::format("recorded {} with build id {}, but {} has {}", file.path, file.build_id, elf_.path(),
                        own_id()),
            "name the very file that was recorded, or record this one"};
  }

  // Names a file of the same extent if there is one, since it is likely to be an earlier build.
  Error not_found() const {
    const auto is_file = [](const RecordedFile& file) { return file.kind == FileKind::File; };
    auto likely = std::ranges::find_if(files(), [&](const auto& file) { return has_extent_of(file, elf_); });
    if (likely == files().end()) likely = std::ranges::find_if(files(), is_file);
    if (likely != files().end() && !likely->build_id.empty()) return another_build(*likely);
    return {recording_.path(), fmt::format("no process in it maps {} ({})", elf_.path(), own_id()),
            "give the binary the name it had when it was recorded; 'temper inspect' lists the names"};
  }

  const recording::Recording& recording_;
  const ElfFile& elf_;
  std::string build_id_;
  fs::path real_path_;
  RecordedBinary found_;
};

}  // namespace

RecordedBinary find_recorded_binary(const recording::Recording& recording, const ElfFile& elf) {
  return Finder(recording, elf).find();
}

}  // namespace temper
