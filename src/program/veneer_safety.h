#pragma once

#include "program/graph.h"

namespace temper {

// Whether every way into and out of the function may destroy the veneer registers, as the ABI says of calls.
bool tolerates_veneers(const Program& program, const Graph& graph);

}  // namespace temper
