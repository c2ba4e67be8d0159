#pragma once

#include "binary/elf_file.h"
#include "recording/recording.h"

namespace temper {

// The files of a recording that are one binary.
struct RecordedBinary {
  std::vector<u8> is_binary;  // by FileId
  bool has_same_build_id = false;
  // Set if neither its build id nor its name was found, but only a file with code of the same extent.
  std::string guessed_path;
};

// Goes by build id, then by name, then by the extent of the code. Throws Error if the recording is of another
// build or another program.
RecordedBinary find_recorded_binary(const recording::Recording& recording, const ElfFile& elf);

}  // namespace temper
