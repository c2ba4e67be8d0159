#pragma once

#include <optional>

#include "binary/exception_table.h"
#include "program/program.h"

namespace temper {

using BlockId = u32;
using InstructionId = u32;

struct Edge {
  enum class Kind : u8 {
    Taken,
    FallThrough,
    Table,      // through a jump table that is known
    Label,      // through a pointer that might hold this label
    Exception,  // to a landing pad
  };

  u64 address;
  BlockId to;  // no_id if the edge leaves the function, or follows a call that does not return
  Kind kind;
};

// A block ends at every transfer, calls included: control can leave for good at a call.
struct Block {
  u64 address;
  InstructionId first_instruction;
  u32 instruction_count;
  u32 first_edge = 0;
  u32 edge_count = 0;
  // Something other than the instruction before it leads here.
  bool is_target = false;
  bool is_landing_pad = false;
  // Another function jumps here, or a symbol names it.
  bool is_side_entry = false;
  bool is_reachable = false;
  // It has to follow the block before it, with nothing in between.
  bool is_inside_exclusive_pair = false;
};

struct JumpTable {
  u64 address;
  u8 entry_size;  // 8: the entries are pointers; otherwise they are distances from `base`
  u64 base;
  // The entries that the dispatch is believed to use end here.
  u64 end = 0;
  // Generous bounds: a private copy that is too short would crash.
  u64 copy_start = 0;
  u64 copy_end = 0;
  bool is_signed = true;
  u8 unit = 1;  // of the distances, in bytes
  // How many entries the code's own bounds check allows; 0 if none was seen.
  u32 checked_length = 0;

  u64 target_at(const Program& program, u64 slot) const;
  bool operator==(const JumpTable&) const = default;
};

// An indirect jump to an entry of a table.
struct Dispatch {
  JumpTable table;
  InstructionId load;
  InstructionId jump;
  bool has_other_loads = false;  // of the same table, on other paths to the jump
  // Whether the copy can use a private table. If not, it jumps to the old labels.
  bool is_redirected = false;
  // Takes the new target, where the loaded value may have other uses or no register holds it.
  Register scratch = no_register;
  // Holds `anchor_value` at the load. A position-independent table of pointers becomes distances from it.
  Register anchor = no_register;
  u64 anchor_value = 0;
  // Set if the copy has a TableLookup, which makes the `replaced` instructions needless.
  Register helper = no_register;
  absl::InlinedVector<InstructionId, 6> replaced;
};

// A function with its cold parts. Instructions and blocks are in address order.
struct Graph {
  FunctionId function = no_id;
  Obstacle obstacle = Obstacle::None;
  std::vector<FunctionId> parts;
  std::vector<Instruction> instructions;
  std::vector<Block> blocks;  // empty if the function cannot be decoded
  std::vector<Edge> edges;
  BlockId entry = 0;
  std::vector<Dispatch> dispatches;  // by jump
  // These three are complete only if there is no obstacle.
  std::vector<UnwindRow> unwind_rows;
  u32 cie = 0;
  std::optional<ExceptionTable> exceptions;

  std::span<const Instruction> instructions_of(BlockId id) const {
    return std::span(instructions).subspan(blocks[id].first_instruction, blocks[id].instruction_count);
  }
  InstructionId last_id(BlockId id) const {
    return blocks[id].first_instruction + blocks[id].instruction_count - 1;
  }
  const Instruction& last(BlockId id) const { return instructions[last_id(id)]; }
  std::span<const Edge> edges_of(BlockId id) const {
    return std::span(edges).subspan(blocks[id].first_edge, blocks[id].edge_count);
  }
  u32 id_of(const Edge& edge) const { return &edge - edges.data(); }

  // These give null or no_id if there is none.
  const Edge* edge(BlockId id, Edge::Kind kind) const;
  const Dispatch* dispatch_of(BlockId id) const;
  const CallSite* call_site_at(u64 address) const;
  InstructionId instruction_at(u64 address) const;
  BlockId block_at(u64 address) const;
  BlockId block_containing(u64 address) const;
};

// Does its best even for a function that has to stay, since a profile needs the graph too.
Graph recover_graph(const Program& program, FunctionId id);

}  // namespace temper
