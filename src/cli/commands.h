#pragma once

#include "cli/command_line.h"

// Each is defined in the file named after its command.
namespace temper::cli {

void add_dump(CommandLine& line);
void add_inspect(CommandLine& line);

}  // namespace temper::cli
