#pragma once

#include "program/graph.h"

// Works out where indirect jumps get their targets, by following table addresses and entries through
// registers and spill slots.
namespace temper {

// Decoding operands is slow, so each instruction's are decoded when first wanted.
class Operations {
 public:
  Operations(const Program& program, const Graph& graph) : program_(program), graph_(graph) {}

  const Operation& operator[](InstructionId id);

 private:
  const Program& program_;
  const Graph& graph_;
  std::vector<std::optional<Operation>> decoded_;
};

struct IndirectJump {
  InstructionId jump;
  // The target comes from arithmetic, so it need not be an address that the file takes anywhere.
  bool is_computed;
  // Set if the target comes from one read-only table on every path. The table is not measured yet.
  std::optional<Dispatch> dispatch;
};

// In address order. A function without labels cannot have a table of pointers to itself.
std::vector<IndirectJump> classify_jumps(const Program& program, const Graph& graph, Operations& operations,
                                         bool has_labels);

}  // namespace temper
