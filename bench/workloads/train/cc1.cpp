// Training input for cc1: template-heavy standard C++. It is compiled, never run.
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <variant>
#include <vector>

struct Node;
using Value = std::variant<long, double, std::string, std::vector<std::shared_ptr<Node>>>;
struct Node {
  Value value;
  std::map<std::string, std::string> attributes;
};

std::shared_ptr<Node> parse(std::istream& in) {
  static const std::regex number(R"(-?\d+(\.\d+)?)");
  std::vector<std::shared_ptr<Node>> children;
  for (std::string token; in >> token && token != ")";) {
    std::smatch m;
    if (token == "(")
      children.push_back(parse(in));
    else if (!std::regex_match(token, m, number))
      children.push_back(std::make_shared<Node>(Node{token, {}}));
    else if (m[1].matched)
      children.push_back(std::make_shared<Node>(Node{std::stod(token), {}}));
    else
      children.push_back(std::make_shared<Node>(Node{std::stol(token), {{"kind", "int"}}}));
  }
  return std::make_shared<Node>(Node{std::move(children), {}});
}

int main() {
  std::unordered_map<std::string, int> counts;
  std::function<void(const Node&)> walk = [&](const Node& node) {
    std::visit(
        [&](const auto& value) {
          if constexpr (std::is_same_v<decltype(value), const std::vector<std::shared_ptr<Node>>&>) {
            for (const auto& child : value) walk(*child);
          } else {
            std::ostringstream text;
            text << value;
            counts[text.str()]++;
          }
        },
        node.value);
  };
  walk(*parse(std::cin));
  std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
  std::stable_sort(sorted.begin(), sorted.end(), [](auto& a, auto& b) { return a.second > b.second; });
  for (const auto& [name, count] : sorted) std::cout << name << ' ' << count << '\n';
}
