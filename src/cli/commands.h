#pragma once

#include "cli/command_line.h"

// Each is defined in the file named after its command.
namespace temper::cli {}  // namespace temper::cli
