#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "cli/commands.h"
#include "profile/load.h"
#include "report/bulk_text.h"
#include "report/graph_view.h"
#include "symbolize/symbol_table.h"

namespace temper::cli {
namespace {

struct Arguments {
  std::string binary;
  std::vector<std::string> profiles;
  std::vector<u64> pids;
  std::vector<std::string> functions;
  bool json = false;
  bool dot = false;
};

bool is_named(std::string_view symbol, const std::string& name) {
  if (symbol == name) return true;
  const std::string demangled = symbolize::demangle(symbol);
  return demangled == name || demangled.starts_with(name + "(");
}

// Any alias of a function or of its cold part will do, and so will any address in them.
std::vector<FunctionId> find_functions(const Program& program, const std::string& name) {
  std::vector<FunctionId> found;
  char* end = nullptr;
  const u64 address = std::strtoull(name.c_str(), &end, 16);
  if (name.starts_with("0x") && *end == '\0') found.push_back(program.functions().owner_of(address));
  for (const Elf64_Sym& symbol : program.symbols().entries) {
    if (is_function_symbol(symbol) && is_named(program.symbols().name(symbol), name)) {
      found.push_back(program.functions().owner_of(symbol.st_value));
    }
  }
  std::erase(found, no_id);
  if (found.empty()) {
    throw Error(program.elf().path(), fmt::format("it has no function '{}'", name),
                "give a symbol, a C++ name, or an address like 0x1a40");
  }
  return found;
}

// In address order.
std::vector<FunctionId> choose_functions(const Program& program, const Arguments& arguments,
                                         const std::optional<ProfiledFunctions>& profiled) {
  std::vector<FunctionId> ids;
  for (const std::string& name : arguments.functions) {
    std::ranges::copy(find_functions(program, name), std::back_inserter(ids));
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  if (!ids.empty()) return ids;
  if (profiled) return {profiled->ids().begin(), profiled->ids().end()};
  for (FunctionId id = 0; id < program.functions().size(); ++id) {
    if (program.functions()[id].parent == no_id) ids.push_back(id);
  }
  return ids;
}

std::string written(const report::GraphView& view, const Arguments& arguments, bool is_first) {
  if (arguments.json) return (is_first ? "\n" : ",\n") + report::graph_as_json(view);
  return arguments.dot ? report::graph_as_dot(view) : report::graph_as_text(view);
}

void print_graphs(const Program& program, const Arguments& arguments) {
  Profile profile;
  std::optional<ProfiledFunctions> profiled;
  if (!arguments.profiles.empty()) {
    profile = load_profiles(program, arguments.profiles, arguments.pids);
    profiled.emplace(program, profile, describe_profiles(arguments.profiles));
  }
  const std::vector<FunctionId> ids = choose_functions(program, arguments, profiled);
  std::vector<std::unique_ptr<GraphCounts>> counts(ids.size());
  if (profiled) {
    profiled->for_each([&](size_t, const Graph& graph, const GraphCounts& found) {
      const auto place = std::ranges::lower_bound(ids, graph.function);
      if (place != ids.end() && *place == graph.function) {
        counts[place - ids.begin()] = std::make_unique<GraphCounts>(found);
      }
    });
  }

  const auto make_text = [&](size_t index, report::BulkText& out) {
    const std::string text =
        written(report::view_graph(program, ids[index], profiled ? &profile : nullptr, counts[index].get()),
                arguments, index == 0);
    out.make_room(text.size());
    out.add(text);
  };
  if (arguments.json) report::print_bulk("{\"functions\": [");
  report::make_text_in_order(ids.size(), make_text, report::print_bulk);
  if (arguments.json) report::print_bulk("\n]}\n");
}

void run(const Arguments& arguments) {
  const Program program(arguments.binary);
  reading(arguments.binary, damaged_elf_remedy, [&] { print_graphs(program, arguments); });
}

}  // namespace

void add_cfg(CommandLine& line) {
  Command command = line.add("cfg", "Print control-flow graphs, with a profile's counts",
                             "temper cfg ./program -p program.counts --function main");
  Arguments& arguments = command.runs(run);
  command.option("BINARY", arguments.binary, "", "The program").required();
  command.option("-p,--profile", arguments.profiles, "PROFILE",
                 "Profiles of the program, which are added up");
  command.option("--pid", arguments.pids, "PID", "Take only these processes from recordings");
  command.option("--function", arguments.functions, "NAME",
                 "Symbols, C++ names or addresses (default: all that the profile touches, or all)");
  const Option json = command.flag("--json", arguments.json, "Print the graphs as JSON");
  command.flag("--dot", arguments.dot, "Print the graphs for Graphviz").excludes(json);
}

}  // namespace temper::cli
