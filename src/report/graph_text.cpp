// A graph as text in the manner of BOLT's --print-cfg, and for Graphviz.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/terminal.h"
#include "report/graph_view.h"

namespace temper::report {
namespace {

using Counts = GraphView::Counts;

std::string with_counts(const GraphView& view, const GraphView::Destination& to) {
  if (view.counts != Counts::Branches) return printable(to.name);
  return fmt::format("{} (mispreds: {}, count: {})", printable(to.name), to.mispredictions, to.count);
}

template <typename Destinations>
std::string listed(const GraphView& view, const Destinations& destinations) {
  return absl::StrJoin(destinations, ", ", [&](std::string* out, const GraphView::Destination& to) {
    *out += with_counts(view, to);
  });
}

std::string line_text(const GraphView::Line& line) {
  return fmt::format("{:08x}: {}{}{}", line.address, line.text, line.refers_to.empty() ? "" : "  # ",
                     printable(line.refers_to));
}

std::string count_text(const GraphView& view, const GraphView::Block& block) {
  return fmt::format("{} Count : {}", view.counts == Counts::Samples ? "Sample" : "Exec", block.count);
}

std::string header_text(const GraphView& view) {
  const GraphView::Part& function = view.parts.front();
  std::string text = fmt::format("Binary Function \"{}\" {{\n", printable(function.name));
  const auto add = [&](std::string_view label, const auto& value) {
    text += fmt::format("  {:<12}: {}\n", label, value);
  };
  if (view.demangled_name != function.name) add("Demangled", printable(view.demangled_name));
  add("Address", fmt::format("{:#x}", function.address));
  add("Size", fmt::format("{:#x}", function.size));
  for (const GraphView::Part& part : std::span(view.parts).subspan(1)) {
    add("Fragment", fmt::format("{} at {:#x}, size {:#x}", printable(part.name), part.address, part.size));
  }
  add("IsSimple", view.obstacle == Obstacle::None ? 1 : 0);
  if (view.obstacle != Obstacle::None) add("Stays", fmt::format("it {}", describe(view.obstacle)));
  add("BB Count", view.blocks.size());
  if (view.counts == Counts::Branches) add("Exec Count", view.executions);
  if (view.counts != Counts::None) add("Sample Count", view.total);
  if (view.total != 0) {
    const double misfit = static_cast<double>(view.unmatched) / static_cast<double>(view.total);
    add("Profile Acc", fmt::format("{:.1f}%", 100 * (1 - misfit)));
  }
  return text + "}\n";
}

std::string block_text(const GraphView& view, const GraphView::Block& block) {
  std::string text = fmt::format("{} ({} instructions)\n", block.label, block.lines.size());
  if (block.is_entry) text += "  Entry Point\n";
  if (block.is_landing_pad) text += "  Landing Pad\n";
  if (view.counts != Counts::None) text += fmt::format("  {}\n", count_text(view, block));
  if (!block.predecessors.empty()) {
    text += fmt::format("  Predecessors: {}\n", absl::StrJoin(block.predecessors, ", "));
  }
  for (const GraphView::Line& line : block.lines) text += fmt::format("    {}\n", line_text(line));
  if (!block.calls.empty()) text += fmt::format("  Calls: {}\n", listed(view, block.calls));
  if (!block.successors.empty()) text += fmt::format("  Successors: {}\n", listed(view, block.successors));
  return text + "\n";
}

// Each line ends flush left.
std::string dot_label(std::string_view lines) {
  return fmt::format("label=\"{}\"",
                     absl::StrReplaceAll(std::string(lines),
                                         {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}, {"\n", "\\l"}}));
}

std::string dot_node(const GraphView& view, const GraphView::Block& block, u64 highest_count) {
  std::string lines =
      block.label + (view.counts == Counts::None ? "" : "  " + count_text(view, block)) + "\n";
  for (const GraphView::Line& line : block.lines) lines += line_text(line) + "\n";
  const double heat = static_cast<double>(block.count) / static_cast<double>(highest_count);
  return fmt::format("  n{:x} [{}, fillcolor=\"0.05 {:.2f} 1\"{}];\n", block.address, dot_label(lines),
                     0.6 * heat, block.is_entry ? ", peripheries=2" : "");
}

std::string dot_edge(const GraphView& view, const GraphView::Block& from, const GraphView::Successor& to) {
  std::string label;
  if (view.counts == Counts::Branches) label = std::to_string(to.count);
  if (to.mispredictions != 0) label += fmt::format(" ({} mispredicted)", to.mispredictions);
  const std::string node = fmt::format("{}{:x}", to.is_inside ? "n" : "outside", to.address);
  std::string text = fmt::format("  n{:x} -> {} [{}, style={}];\n", from.address, node, dot_label(label),
                                 to.kind == "fall-through" ? "dashed" : "solid");
  if (!to.is_inside) text += fmt::format("  {} [{}, shape=ellipse];\n", node, dot_label(printable(to.name)));
  return text;
}

}  // namespace

std::string graph_as_text(const GraphView& view) {
  std::string text = header_text(view);
  for (const GraphView::Block& block : view.blocks) text += block_text(view, block);
  return text + fmt::format("End of Function \"{}\"\n\n", printable(view.parts.front().name));
}

std::string graph_as_dot(const GraphView& view) {
  std::string title = printable(view.demangled_name) + "\n";
  if (view.obstacle != Obstacle::None) {
    title += fmt::format("stays in place: it {}\n", describe(view.obstacle));
  }
  std::string text = fmt::format(
      "digraph f{:x} {{\n  graph [{}, labelloc=t];\n"
      "  node [shape=box, style=filled, fillcolor=white, fontname=monospace];\n",
      view.parts.front().address, dot_label(title));
  u64 highest_count = 1;
  for (const GraphView::Block& block : view.blocks) highest_count = std::max(highest_count, block.count);
  for (const GraphView::Block& block : view.blocks) {
    text += dot_node(view, block, highest_count);
    for (const GraphView::Successor& successor : block.successors) text += dot_edge(view, block, successor);
  }
  return text + "}\n";
}

}  // namespace temper::report
