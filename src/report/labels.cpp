#include "report/labels.h"

#include <array>

#include "symbolize/symbol_table.h"

namespace temper::report {
namespace {

// `name` with the contents of each outermost pair of brackets replaced by "...".
std::string collapse(const std::string& name, char open, char close) {
  std::string result;
  size_t depth = 0;
  size_t opened_at = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    const std::string_view before(name.data(), i);
    const bool is_operator = before.ends_with("operator") || before.ends_with("operator<") ||
                             before.ends_with("operator>") || before.ends_with("operator-");
    const bool is_bracket = open == '(' || !is_operator;
    const bool closes = name[i] == close && is_bracket && depth > 0;
    if (closes) --depth;
    if (closes && depth == 0) {
      const std::string_view inside = before.substr(opened_at + 1);
      result += inside.size() <= 3 ? inside : inside == "anonymous namespace" ? "anonymous" : "...";
    }
    if (depth == 0) result += name[i];
    if (name[i] == open && is_bracket && depth++ == 0) opened_at = i;
  }
  return depth == 0 ? result : name;
}

}  // namespace

std::string function_name(const symbolize::Function& function) {
  return function.symbol.empty() ? std::string(unknown) : symbolize::demangle(function.symbol);
}

std::string module_name(const symbolize::Module& module) {
  if (module.path.empty()) return std::string(unknown);
  return module.path.starts_with("//") ? module.path : module.path.substr(module.path.rfind('/') + 1);
}

std::string_view name_of(symbolize::StackSource source) {
  return std::array{"none", "frame-pointer", "LBR", "DWARF"}[static_cast<size_t>(source)];
}

std::string_view name_of(analysis::OperationClass type) {
  return std::array{"load", "store", "branch", "other"}[static_cast<size_t>(type)];
}

std::string shorten(std::string name, size_t width) {
  if (name.size() > width) name = collapse(name, '(', ')');
  if (name.size() > width) name = collapse(name, '<', '>');
  if (name.size() <= width) return name;
  size_t start = name.size() - width + 3;
  while (start < name.size() && (name[start] & 0xc0) == 0x80) ++start;  // not inside a UTF-8 character
  return "..." + name.substr(start);
}

}  // namespace temper::report
