#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/graph_counts.h"

namespace temper::report {

// One function's graph with names, text and counts filled in, from which each format is written.
struct GraphView {
  enum class Counts : u8 { None, Branches, Samples };

  // A place in this function, in another, or unknown (address 0), with how often control went there.
  struct Destination {
    u64 address;
    std::string name;
    u64 count = 0;
    u64 mispredictions = 0;
  };
  struct Successor : Destination {
    std::string_view kind;
    bool is_inside;
  };
  struct Line {
    u64 address;
    std::string text;
    std::string refers_to;
  };
  struct Block {
    std::string label;
    u64 address;
    bool is_entry;
    bool is_landing_pad;
    u64 count = 0;  // executions or samples
    std::vector<Line> lines;
    std::vector<std::string> predecessors;
    std::vector<Successor> successors;
    std::vector<Destination> calls;  // made by the last line
  };
  struct Part {
    std::string name;
    u64 address;
    u64 size;
  };

  std::vector<Part> parts;  // the function, then its cold parts
  std::string demangled_name;
  Obstacle obstacle;
  Counts counts;
  u64 executions = 0;
  // All of the profile that starts in the function, and how much of that fits nothing in the graph.
  u64 total = 0;
  u64 unmatched = 0;
  std::vector<Block> blocks;
};

// `profile` is null if there is none, and `counts` if it does not touch the function.
GraphView view_graph(const Program& program, FunctionId id, const Profile* profile,
                     const GraphCounts* counts);

std::string graph_as_text(const GraphView& view);
std::string graph_as_dot(const GraphView& view);
std::string graph_as_json(const GraphView& view);

}  // namespace temper::report
