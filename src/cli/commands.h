#pragma once

#include "cli/command_line.h"

// Each is defined in the file named after its command.
namespace temper::cli {

void add_tune(CommandLine& line);
void add_convert(CommandLine& line);
void add_instrument(CommandLine& line);
void add_optimize(CommandLine& line);
void add_cfg(CommandLine& line);
void add_dump(CommandLine& line);
void add_inspect(CommandLine& line);
void add_report(CommandLine& line);

}  // namespace temper::cli
