#pragma once

#include "program/program.h"

namespace temper {

// Whether the unwind entry of `function` starts as a called function's does.
bool starts_without_frame(const Program& program, const Function& function);

// Links each fragment that a compiler split off a function to that function.
void join_cold_parts(const Program& program, Functions& functions, std::span<const Reference> jumps);

}  // namespace temper
