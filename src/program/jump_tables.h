#pragma once

#include "program/value_flow.h"

namespace temper {

// Nothing says how long a table is: a switch with an unreachable default has no bounds check.
enum class TableExtent : u8 { ToNextReference, WhilePlausible };

// How many entries a bounds check just before the dispatch allows, or 0. It is a guess, on which the length
// of a private copy does not rest.
u32 find_checked_length(const Graph& graph, Operations& operations, const Dispatch& dispatch);

// Sets the table's bounds and returns its distinct targets in order; none if it does not lead into `graph`.
std::vector<u64> measure_table(const Program& program, const Graph& graph, JumpTable& table,
                               TableExtent extent);

// Decides how each dispatch can use a private table without changing any label that is used as a value.
void plan_redirection(const Program& program, Graph& graph, Operations& operations);

}  // namespace temper
