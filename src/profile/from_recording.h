#pragma once

#include "profile/profile.h"
#include "program/program.h"

namespace temper {

// Whether `path` is a perf.data in any form, or standard input.
bool is_recording(const std::string& path);

// Takes only the processes in `pids`, if there are any. Throws Error if no sample is in the program.
Profile read_recording(const Program& program, const std::string& path, std::span<const u64> pids);

}  // namespace temper
