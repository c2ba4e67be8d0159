#include "report/graph_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "isa/disassembly.h"
#include "symbolize/symbol_table.h"

namespace temper::report {
namespace {

std::string_view name_of(Edge::Kind kind) {
  switch (kind) {
    case Edge::Kind::Taken:
      return "taken";
    case Edge::Kind::FallThrough:
      return "fall-through";
    case Edge::Kind::Table:
      return "table";
    case Edge::Kind::Label:
      return "label";
    case Edge::Kind::Exception:
      break;
  }
  return "exception";
}

std::string label_of(BlockId id) { return fmt::format(".LBB{}", id); }

class Viewer {
 public:
  Viewer(const Program& program, FunctionId id, const Profile* profile, const GraphCounts* counts)
      : program_(program), graph_(recover_graph(program, id)), profile_(profile), counts_(counts) {}

  GraphView view() const {
    GraphView view = header();
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) view.blocks.push_back(view_block(id));
    for (BlockId id = 0; id < graph_.blocks.size(); ++id) {
      if (!is_padding(id)) add_edges(id, view);
    }
    if (counts_ != nullptr) {
      for (const GraphCounts::Call& call : counts_->calls) {
        view.blocks[call.block].calls.push_back({call.target,
                                                 call.target == 0 ? "[unknown]" : place_name(call.target),
                                                 call.count, call.mispredictions});
      }
    }
    std::erase_if(view.blocks, [&](const GraphView::Block& block) {
      return block.predecessors.empty() && is_padding(graph_.block_at(block.address));
    });
    return view;
  }

 private:
  GraphView header() const {
    using enum GraphView::Counts;
    GraphView view{.demangled_name = symbolize::demangle(program_.display_name(graph_.function)),
                   .obstacle = graph_.obstacle,
                   .counts = None};
    if (profile_ != nullptr) view.counts = profile_->samples.empty() ? Branches : Samples;
    const Functions& functions = program_.functions();
    for (FunctionId id = graph_.function; id != no_id; id = functions[id].next_part) {
      view.parts.push_back({program_.display_name(id), functions[id].address, functions[id].size});
    }
    if (counts_ != nullptr) {
      view.executions = counts_->executions;
      view.total = add_counts(counts_->total, counts_->samples);
      view.unmatched = counts_->unmatched;
    }
    return view;
  }

  bool is_padding(BlockId id) const {
    return !graph_.blocks[id].is_reachable &&
           std::ranges::all_of(graph_.instructions_of(id), &Instruction::is_padding);
  }

  // Empty if the address is not in known code.
  std::string code_name(u64 address) const {
    if (const PltStub* stub = program_.plt_stub_at(address); stub != nullptr && !stub->name.empty()) {
      return fmt::format("{}@PLT", stub->name);
    }
    const FunctionId id = program_.functions().containing(address);
    if (id == no_id) return "";
    const u64 offset = address - program_.functions()[id].address;
    return program_.display_name(id) + (offset == 0 ? "" : fmt::format("+{:#x}", offset));
  }

  std::string place_name(u64 address) const {
    const std::string name = code_name(address);
    return name.empty() ? fmt::format("{:#x}", address) : name;
  }

  std::string referent(const Instruction& instruction) const {
    const bool takes_function =
        instruction.use == Use::Address && program_.functions().starting_at(instruction.target) != no_id;
    if (!instruction.is_direct() && !takes_function) return "";
    const BlockId block = graph_.block_at(instruction.target);
    const bool is_local = block != no_id && !instruction.is_call() && !takes_function;
    return is_local ? label_of(block) : code_name(instruction.target);
  }

  GraphView::Block view_block(BlockId id) const {
    const Block& block = graph_.blocks[id];
    GraphView::Block view{.label = label_of(id),
                          .address = block.address,
                          .is_entry = id == graph_.entry || block.is_side_entry,
                          .is_landing_pad = block.is_landing_pad};
    const ElfFile& elf = program_.elf();
    for (const Instruction& instruction : graph_.instructions_of(id)) {
      view.lines.push_back(
          {instruction.address,
           disassemble(elf.header().e_machine, elf.bytes_from(instruction.address), instruction.address),
           referent(instruction)});
    }
    if (counts_ == nullptr) return view;
    view.count = counts_->blocks[id];
    for (const AddressCount& sample : profile_->samples_in(block.address, graph_.last(id).end())) {
      view.count = add_counts(view.count, sample.count);
    }
    return view;
  }

  void add_edges(BlockId id, GraphView& view) const {
    for (const Edge& edge : graph_.edges_of(id)) {
      const bool is_inside = edge.to != no_id;
      if (!is_inside && edge.kind == Edge::Kind::FallThrough && graph_.last(id).is_call()) continue;
      GraphView::Destination to{edge.address, is_inside ? label_of(edge.to) : place_name(edge.address)};
      if (counts_ != nullptr) {
        to.count = counts_->edges[graph_.id_of(edge)];
        to.mispredictions = counts_->edge_mispredictions[graph_.id_of(edge)];
      }
      view.blocks[id].successors.push_back({std::move(to), name_of(edge.kind), is_inside});
      if (is_inside) view.blocks[edge.to].predecessors.push_back(label_of(id));
    }
  }

  const Program& program_;
  Graph graph_;
  const Profile* profile_;
  const GraphCounts* counts_;
};

}  // namespace

GraphView view_graph(const Program& program, FunctionId id, const Profile* profile,
                     const GraphCounts* counts) {
  return Viewer(program, id, profile, counts).view();
}

}  // namespace temper::report
