#include <fmt/format.h>

#include "profile/fdata.h"

namespace temper {
namespace {

constexpr std::string_view unknown_location = "0 [unknown] 0";

// A line break cannot be written at all.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c == ' ' || c == '\\' || c == '\t' || c == '\r') text += '\\';
    text += c == '\n' ? '?' : c;
  }
  return text;
}

class FunctionWriter {
 public:
  FunctionWriter(const Program& program, const BoltNames& names, std::string& out)
      : program_(program), names_(names), out_(out) {}

  // Sampled counts are noisy, so for them only what was seen is written.
  void write(const Graph& graph, const GraphCounts& counts, bool is_sampled) {
    for (const Transfer& arrival : counts.arrivals) {
      if (program_.functions().containing(arrival.from) == no_id) line(arrival);
    }
    auto call = counts.calls.begin();
    for (BlockId id = 0; id < graph.blocks.size(); ++id) {
      const u64 from = graph.last(id).address;
      for (; call != counts.calls.end() && call->block == id; ++call) {
        line({from, call->target, call->count, call->mispredictions});
      }
      for (const Edge& edge : graph.edges_of(id)) {
        const u32 edge_id = graph.id_of(edge);
        if (is_edge_for_bolt(graph, id, edge) && (!is_sampled || counts.edge_is_given[edge_id])) {
          line({from, edge.address, counts.edges[edge_id], counts.edge_mispredictions[edge_id]});
        }
      }
    }
  }

  void write(const AddressCount& sample) {
    location(sample.address);
    fmt::format_to(std::back_inserter(out_), " {}\n", sample.count);
  }

 private:
  // One line that is not an edge of BOLT's graph makes it drop the whole function's counts. Its blocks do
  // not end at calls.
  static bool is_edge_for_bolt(const Graph& graph, BlockId block, const Edge& edge) {
    if (edge.kind != Edge::Kind::FallThrough) return edge.kind != Edge::Kind::Exception;
    return graph.last(block).flow == Flow::Branch || (edge.to != no_id && graph.blocks[edge.to].is_target);
  }

  void location(u64 address) {
    const FunctionId id = program_.functions().containing(address);
    if (id != no_id) {
      std::string& name = escaped_names_[id];
      if (name.empty()) name = escaped(names_.name_of(id));
      fmt::format_to(std::back_inserter(out_), "1 {} {:x}", name, address - program_.functions()[id].address);
    } else if (const PltStub* stub = program_.plt_stub_at(address); stub != nullptr && !stub->name.empty()) {
      fmt::format_to(std::back_inserter(out_), "1 {}@PLT 0", escaped(stub->name));
    } else {
      out_ += unknown_location;
    }
  }

  void line(const Transfer& transfer) {
    if (transfer.count == 0) return;
    location(transfer.from);
    out_ += ' ';
    location(transfer.to);
    fmt::format_to(std::back_inserter(out_), " {} {}\n", transfer.mispredictions, transfer.count);
  }

  const Program& program_;
  const BoltNames& names_;
  std::string& out_;
  absl::flat_hash_map<FunctionId, std::string> escaped_names_;
};

void write_samples(const Program& program, const BoltNames& names, const Profile& profile,
                   OutputFile& output) {
  std::string text = "no_lbr";
  for (const std::string& event : profile.sampled_events) text += " " + escaped(event) + ":";
  text += '\n';
  FunctionWriter writer(program, names, text);
  for (const AddressCount& sample : profile.samples) writer.write(sample);
  output.append(as_bytes(text));
}

}  // namespace

void write_fdata(const Program& program, const ProfiledFunctions& profiled, OutputFile& output) {
  const BoltNames names(program);
  if (!profiled.profile().samples.empty()) return write_samples(program, names, profiled.profile(), output);
  std::vector<std::string> texts(profiled.ids().size());
  profiled.for_each([&](size_t index, const Graph& graph, const GraphCounts& counts) {
    FunctionWriter(program, names, texts[index]).write(graph, counts, profiled.profile().is_sampled);
  });
  for (const std::string& text : texts) output.append(as_bytes(text));
}

}  // namespace temper
