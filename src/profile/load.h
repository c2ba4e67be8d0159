#pragma once

#include <string>

#include "profile/profile.h"
#include "program/program.h"

namespace temper {

// Adds up profiles of `program`. Each path is a file, known by its content, a folder of counts files, or
// a recording, of which only the processes in `pids` count if there are any.
// Throws Error for one that is empty, damaged or for another program.
Profile load_profiles(const Program& program, std::span<const std::string> paths,
                      std::span<const u64> pids = {});

// The files that loading these would read, which no output may replace.
std::vector<std::string> files_of_profiles(std::span<const std::string> paths);

// Names the profiles together in a message.
std::string describe_profiles(std::span<const std::string> paths);

}  // namespace temper
