#include "rewrite/copy_all.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/parallel.h"

namespace temper {

std::vector<FunctionCopy> copy_all(const Program& program, RewriteSummary& summary,
                                   absl::FunctionRef<FunctionCopy(const Graph&)> copy) {
  const Functions& functions = program.functions();
  std::vector<FunctionCopy> copies(functions.size());
  std::vector<Obstacle> obstacles(functions.size());
  parallel_for(functions.size(), [&](size_t id) {
    if (functions[id].parent != no_id) return;
    const Graph graph = recover_graph(program, id);
    obstacles[id] = graph.obstacle;
    if (graph.obstacle == Obstacle::None) copies[id] = copy(graph);
  });
  for (FunctionId id = 0; id < functions.size(); ++id) {
    if (obstacles[id] != Obstacle::None) {
      summary.left_in_place.push_back({program.display_name(id), obstacles[id]});
    }
  }
  std::erase_if(copies, [](const FunctionCopy& made) { return made.function == no_id; });
  return copies;
}

void summarize_copies(const Program& program, std::span<const FunctionCopy> copies, RewriteSummary& summary) {
  if (copies.empty()) {
    const auto& left = summary.left_in_place;
    const std::string example =
        left.empty() ? "" : fmt::format(" ({} {})", left[0].name, describe(left[0].obstacle));
    throw Error(program.elf().path(), "no function can be moved" + example, "use it as it is");
  }
  summary.functions_moved = copies.size();
  for (const FunctionCopy& copy : copies) {
    summary.hot_bytes += copy.chunks[Hot].bytes.size();
    summary.cold_bytes += copy.chunks[Cold].bytes.size();
  }
}

}  // namespace temper
