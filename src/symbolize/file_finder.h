#pragma once

#include <memory>
#include <string>
#include <vector>

#include "recording/recording.h"
#include "symbolize/elf_image.h"
#include "symbolize/search_paths.h"
#include "symbolize/symbol_lists.h"

namespace temper::symbolize {

struct FoundBinary {
  std::unique_ptr<ElfImage> image;  // null if none will do
  FileStatus status = FileStatus::Missing;
  // For FileStatus::OtherBuild: the file that was passed over.
  std::string other_path;
  std::string other_build_id;
};

// Finds the files behind a recording's mappings. It opens regular files only, never returns one whose build
// id differs from the recorded one, and may be used from several threads.
class FileFinder {
 public:
  // Throws if a file in `paths.binaries` is not one that was recorded.
  FileFinder(SearchPaths paths, const recording::Recording& recording);

  FoundBinary binary(const recording::RecordedFile& file) const;
  // The separate debug file of `binary`, which was found for `file`; null if there is none.
  std::unique_ptr<ElfImage> debug_file(const recording::RecordedFile& file, const ElfImage& binary) const;
  // The file into which dwz moved part of `debug`; null if there is none.
  std::unique_ptr<ElfImage> shared_debug_file(const ElfImage& debug) const;
  // The symbols of this build of the kernel, if possible from the same boot; null if there are none.
  std::unique_ptr<Kallsyms> kallsyms(const recording::RecordedFile& kernel) const;
  // Empty if the process wrote none.
  std::string jit_map(u32 pid) const;

 private:
  struct NamedBinary {
    std::string path;
    std::string build_id;
  };

  static bool stands_for(const NamedBinary& binary, const recording::RecordedFile& file);
  static void check_is_recorded(const NamedBinary& binary, const std::vector<recording::RecordedFile>& files);
  bool serves_file_without_id(const NamedBinary& debug) const;
  std::vector<std::string> recorded_paths(const recording::RecordedFile& file) const;
  FoundBinary at_recorded_path(const recording::RecordedFile& file) const;
  std::unique_ptr<ElfImage> by_build_id(const recording::RecordedFile& file) const;
  std::unique_ptr<ElfImage> debug_by_build_id(const std::string& build_id) const;
  std::string cache_entry(const std::string& build_id) const;
  bool runs_recorded_kernel() const;

  SearchPaths paths_;
  const recording::Recording& recording_;
  const recording::Machine& machine_;
  std::vector<NamedBinary> named_;
  std::vector<std::string> named_debug_files_;
};

}  // namespace temper::symbolize
