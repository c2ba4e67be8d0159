#pragma once

#include "program/program.h"

namespace temper {

// False for a cold part, and for what might be one that has not been joined to its function.
bool starts_like_a_function(const Program& program, FunctionId id);

// Links each fragment that a compiler split off a function to that function.
void join_cold_parts(const Program& program, Functions& functions, std::span<const Reference> jumps);

}  // namespace temper
