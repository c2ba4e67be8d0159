#include "base/json.h"
#include "report/graph_view.h"

namespace temper::report {
namespace {

using Counts = GraphView::Counts;

Json as_json(const GraphView& view, const GraphView::Destination& to) {
  Json json{{"name", to.name}, {"address", to.address == 0 ? Json() : Json(to.address)}};
  if (view.counts == Counts::Branches) {
    json.update({{"count", to.count}, {"mispredictions", to.mispredictions}});
  }
  return json;
}

Json as_json(const GraphView& view, const GraphView::Block& block) {
  Json json{{"label", block.label},
            {"address", block.address},
            {"is_entry", block.is_entry},
            {"is_landing_pad", block.is_landing_pad}};
  if (view.counts != Counts::None) json[view.counts == Counts::Samples ? "samples" : "count"] = block.count;
  Json& lines = json["instructions"] = Json::array();
  for (const GraphView::Line& line : block.lines) {
    lines.push_back({{"address", line.address}, {"text", line.text}});
  }
  Json& successors = json["successors"] = Json::array();
  for (const GraphView::Successor& successor : block.successors) {
    successors.push_back(as_json(view, successor));
    successors.back().update({{"kind", successor.kind}, {"leaves_function", !successor.is_inside}});
  }
  if (view.counts != Counts::Branches) return json;
  Json& calls = json["calls"] = Json::array();
  for (const GraphView::Destination& call : block.calls) calls.push_back(as_json(view, call));
  return json;
}

Json as_json(const GraphView::Part& part) {
  return {{"name", part.name}, {"address", part.address}, {"size", part.size}};
}

}  // namespace

std::string graph_as_json(const GraphView& view) {
  Json json = as_json(view.parts.front());
  json["demangled_name"] = view.demangled_name;
  json["stays_because"] = view.obstacle == Obstacle::None ? Json() : Json(describe(view.obstacle));
  Json& fragments = json["fragments"] = Json::array();
  for (const GraphView::Part& part : std::span(view.parts).subspan(1)) fragments.push_back(as_json(part));
  if (view.counts == Counts::Samples) json["samples"] = view.total;
  if (view.counts == Counts::Branches) {
    json.update(
        {{"executions", view.executions}, {"branch_count", view.total}, {"unmatched", view.unmatched}});
  }
  Json& blocks = json["blocks"] = Json::array();
  for (const GraphView::Block& block : view.blocks) blocks.push_back(as_json(view, block));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace temper::report
