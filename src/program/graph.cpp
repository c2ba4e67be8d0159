#include "program/graph.h"

#include <algorithm>

namespace temper {

u64 JumpTable::target_at(const Program& program, u64 slot) const {
  if (entry_size == sizeof(u64)) return program.code_pointer_at(slot);
  const Bytes bytes = program.elf().bytes_from(slot);
  if (bytes.size() < entry_size) return 0;
  const i64 entry = entry_size == 4   ? load<i32>(bytes.data())
                    : entry_size == 2 ? load<i16>(bytes.data())
                                      : load<i8>(bytes.data());
  return base + unit * (is_signed ? entry : entry & ((i64{1} << 8 * entry_size) - 1));
}

const Edge* Graph::edge(BlockId id, Edge::Kind kind) const {
  const std::span<const Edge> own = edges_of(id);
  const auto found = std::ranges::find(own, kind, &Edge::kind);
  return found == own.end() ? nullptr : &*found;
}

const Dispatch* Graph::dispatch_of(BlockId id) const {
  const auto found = std::ranges::lower_bound(dispatches, last_id(id), {}, &Dispatch::jump);
  return found != dispatches.end() && found->jump == last_id(id) ? &*found : nullptr;
}

const CallSite* Graph::call_site_at(u64 address) const {
  if (!exceptions) return nullptr;
  const auto site = std::ranges::upper_bound(exceptions->call_sites, address, {}, &CallSite::end);
  return site != exceptions->call_sites.end() && site->start <= address ? &*site : nullptr;
}

InstructionId Graph::instruction_at(u64 address) const {
  const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
  return found != instructions.end() && found->address == address ? found - instructions.begin() : no_id;
}

BlockId Graph::block_at(u64 address) const {
  const auto found = std::ranges::lower_bound(blocks, address, {}, &Block::address);
  return found != blocks.end() && found->address == address ? found - blocks.begin() : no_id;
}

BlockId Graph::block_containing(u64 address) const {
  const BlockId after = std::ranges::upper_bound(blocks, address, {}, &Block::address) - blocks.begin();
  return after != 0 && address < last(after - 1).end() ? after - 1 : no_id;
}

}  // namespace temper
