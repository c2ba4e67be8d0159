#pragma once

#include <string>

namespace temper::symbolize {

enum class DebuginfodFile : unsigned char { Executable, DebugInfo };

// The path of a file fetched from the servers in $DEBUGINFOD_URLS. Empty if they lack it, if libdebuginfod is
// not installed, or if that variable is not set, in which case nothing is asked of anyone.
std::string fetch_from_debuginfod(DebuginfodFile kind, const std::string& build_id);

}  // namespace temper::symbolize
