#include "program/cold_parts.h"

#include <absl/container/flat_hash_map.h>

#include "base/error.h"
#include "binary/unwind_rows.h"

namespace temper {
namespace {

constexpr FunctionId several = no_id - 1;

struct Evidence {
  FunctionId entered_from = no_id;
  FunctionId jumps_into = no_id;
  bool is_entered_unlike_a_function = false;
};

void note_only(FunctionId& known, FunctionId found) {
  known = known == no_id || known == found ? found : several;
}

std::vector<Evidence> gather_evidence(const Functions& functions, std::span<const Reference> jumps) {
  std::vector<Evidence> evidence(functions.size());
  for (const Reference& jump : jumps) {
    const FunctionId from = functions.containing(jump.from);
    const FunctionId to = functions.containing(jump.to);
    if (to == no_id || from == no_id) continue;
    const bool lands_inside = jump.to != functions[to].address;
    note_only(evidence[to].entered_from, from);
    evidence[to].is_entered_unlike_a_function |= lands_inside || jump.kind == Reference::Kind::Branch;
    if (lands_inside) note_only(evidence[from].jumps_into, to);
  }
  return evidence;
}

size_t cold_suffix(std::string_view name) { return name.rfind(".cold"); }

bool starts_without_frame(const Program& program, const Function& function) {
  const Fde& fde = program.eh_frame().fdes[function.fde];
  std::vector<UnwindRow> rows;
  try {
    append_unwind_rows(program.eh_frame().cies[fde.cie], fde, rows);
  } catch (const Malformed&) {
    return false;
  }
  return rows[0].state.cfa == program.entry_frame();
}

bool looks_like_part(const Program& program, FunctionId id, const Evidence& evidence) {
  const Function& function = program.functions()[id];
  if (function.is_called || function.fde == no_id) return false;
  if (function.symbol != no_id) return cold_suffix(program.symbol_name(id)) != std::string_view::npos;
  return (evidence.is_entered_unlike_a_function && !function.is_address_taken) ||
         !starts_without_frame(program, function);
}

// A name is the best evidence: a branch to an empty part lands on the next function's.
void find_parents_by_name(const Program& program, std::span<const FunctionId> named_parts,
                          std::span<FunctionId> parents) {
  if (named_parts.empty()) return;
  const auto parent_name = [&](FunctionId id) {
    const std::string_view name = program.symbol_name(id);
    return name.substr(0, cold_suffix(name));
  };
  absl::flat_hash_map<std::string_view, FunctionId> wanted;
  for (const FunctionId id : named_parts) wanted[parent_name(id)] = no_id;
  for (FunctionId id = 0; id < parents.size(); ++id) {
    if (const auto found = wanted.find(program.symbol_name(id)); found != wanted.end()) {
      note_only(found->second, id);
    }
  }
  for (const FunctionId id : named_parts) {
    if (const FunctionId parent = wanted[parent_name(id)]; parent < several) parents[id] = parent;
  }
}

}  // namespace

bool starts_like_a_function(const Program& program, FunctionId id) {
  const Function& function = program.functions()[id];
  if (function.is_called) return true;
  if (function.symbol != no_id) return cold_suffix(program.symbol_name(id)) == std::string_view::npos;
  return function.is_address_taken && function.parent == no_id;
}

void join_cold_parts(const Program& program, Functions& functions, std::span<const Reference> jumps) {
  const std::vector<Evidence> evidence = gather_evidence(functions, jumps);
  std::vector<FunctionId> parents(functions.size(), no_id);
  std::vector<FunctionId> named_parts;
  for (FunctionId id = 0; id < functions.size(); ++id) {
    if (!looks_like_part(program, id, evidence[id])) continue;
    parents[id] = evidence[id].entered_from != no_id ? evidence[id].entered_from : evidence[id].jumps_into;
    if (functions[id].symbol != no_id) named_parts.push_back(id);
  }
  find_parents_by_name(program, named_parts, parents);
  for (FunctionId id = 0; id < functions.size(); ++id) {
    const FunctionId parent = parents[id];
    if (parent >= several || parents[parent] != no_id) continue;
    functions[id].parent = parent;
    functions[id].keeps_address = true;
    functions[id].next_part = std::exchange(functions[parent].next_part, id);
  }
}

}  // namespace temper
