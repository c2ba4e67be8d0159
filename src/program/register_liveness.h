#pragma once

#include "program/value_flow.h"

namespace temper {

// The integer registers that may be read after the start of each block. Compilers keep values in registers
// that the ABI gives to the callee when they can see that it leaves them alone, so callees are looked into.
std::vector<RegisterSet> find_live_registers(const Program& program, const Graph& graph,
                                             Operations& operations);

}  // namespace temper
