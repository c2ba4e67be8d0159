#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper::symbolize {

// Where to look for the files that a recording names, besides their own paths.
struct SearchPaths {
  std::string sysroot;                // stands for / of the recorded machine
  std::string build_id_cache;         // empty for perf's: $PERF_BUILDID_DIR, or else ~/.debug
  std::vector<std::string> binaries;  // matched by build id, or by name where the recording has none
};

// How the search for a recorded file ended.
enum class FileStatus : u8 {
  Found,
  Unchecked,   // found, but the recording has no build id for it, and is older or from another machine
  OtherBuild,  // only a file with another build id was found, and it is not used
  Missing,
  NotAFile,  // anonymous memory, or an address outside every mapping
};

}  // namespace temper::symbolize
