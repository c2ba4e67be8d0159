#pragma once

#include <mutex>

#include "recording/recording.h"
#include "symbolize/file_finder.h"

namespace temper::symbolize {

// A recording's files, each looked for once, when it is first wanted by any thread.
class OpenFiles {
 public:
  OpenFiles(const recording::Recording& recording, const SearchPaths& paths)
      : recorded_(recording.files()), finder_(paths, recording), slots_(recorded_.size()) {}

  const std::vector<recording::RecordedFile>& recorded() const { return recorded_; }
  const FileFinder& finder() const { return finder_; }

  const FoundBinary& binary(recording::FileId file);
  // The binary itself if it has DWARF, or else its separate debug file, or else null.
  ElfImage* debug_file(recording::FileId file);
  // To be held by threads that might read one file's images at the same time.
  std::mutex& mutex(recording::FileId file) { return slots_[file].mutex; }
  // Null if the kernel's symbols are not to be had.
  const Kallsyms* kallsyms();

 private:
  struct Slot {
    std::once_flag binary_sought;
    std::once_flag debug_sought;
    std::mutex mutex;
    FoundBinary binary;
    std::unique_ptr<ElfImage> separate_debug;
    ElfImage* debug = nullptr;
  };

  const std::vector<recording::RecordedFile>& recorded_;
  FileFinder finder_;
  std::vector<Slot> slots_;
  std::once_flag kallsyms_sought_;
  std::unique_ptr<Kallsyms> kallsyms_;
};

}  // namespace temper::symbolize
