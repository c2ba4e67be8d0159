#pragma once

#include "program/program.h"

namespace temper {

// Throws Error for a file in which no code can be moved safely.
void refuse_unsafe_file(const Program& program);

}  // namespace temper
