#pragma once

#include "program/graph.h"

namespace temper {

// A jump written over the old code, which sends whoever arrives at `block` there on to its copy.
struct Patch {
  BlockId block;
  u64 start;  // after the block's landing marker, if it has one
  u64 end;
};

// Whether a patch over the first instruction of a block has to begin with a landing marker of its own.
bool patch_needs_marker(const Program& program, const Instruction& first);

// The blocks that can be entered in the old code by a jump whose target stays as it was: the labels of
// dispatches that keep their table, and side entries. In order; the entry is not among them.
std::vector<BlockId> old_ways_in(const Graph& graph);

// Patches for the entry and for those of `labels` that have room, so that the old code still works.
std::vector<Patch> plan_patches(const Program& program, const Graph& graph, std::span<const BlockId> labels);

// For a function that is copied whole. If every way in can be patched, the old code can never run, and its
// own branches need no room.
std::vector<Patch> plan_sealing_patches(const Program& program, const Graph& graph);

}  // namespace temper
