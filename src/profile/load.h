#pragma once

#include <string>

#include "profile/profile.h"
#include "program/program.h"

namespace temper {

// Adds up profiles of `program`. Each path is a file, known by its content, or a folder of counts files.
// Throws Error for one that is empty, damaged or for another program.
Profile load_profiles(const Program& program, std::span<const std::string> paths);

// Names the profiles together in a message.
std::string describe_profiles(std::span<const std::string> paths);

}  // namespace temper
