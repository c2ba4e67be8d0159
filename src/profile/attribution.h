#pragma once

#include "profile/recorded_counts.h"
#include "program/program.h"

namespace temper {

// Puts a recording's branches and runs on the edges of the program's graphs. The transfers are not yet
// sorted.
Profile attribute_branches(const Program& program, const RecordedCounts& counts);

}  // namespace temper
