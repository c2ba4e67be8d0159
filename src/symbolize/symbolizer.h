#pragma once

#include "symbolize/code_map.h"
#include "symbolize/open_files.h"

namespace temper::symbolize {

// Resolves `sites`, which are sorted and distinct. A file that is missing or damaged costs only its own
// names.
CodeMap symbolize(OpenFiles& files, std::span<const Site> sites, bool inline_frames);

}  // namespace temper::symbolize
