#include "symbolize/symbol_lists.h"

#include <algorithm>
#include <charconv>

namespace temper::symbolize {
namespace {

// Ends each line with a NUL in place, so that the names in it need no copy.
template <typename Visit>
void for_each_line(std::span<char> text, const Visit& visit) {
  std::string_view rest(text.data(), text.size());
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  while (!rest.empty()) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    text.data()[line.data() + line.size() - text.data()] = '\0';
    visit(line);
  }
}

// Takes a number and the space after it from the front of `line`.
std::optional<u64> take_hex(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  u64 value = 0;
  const auto [end, error] = std::from_chars(line.begin(), line.end(), value, 16);
  if (error != std::errc() || end == line.end() || *end != ' ') return std::nullopt;
  line = {end + 1, line.end()};
  return value;
}

}  // namespace

void parse_kallsyms(Kallsyms& kallsyms) {
  std::string& text = kallsyms.text;
  kallsyms.kernel.reserve_more(text.size() / 32);
  for_each_line(text, [&](std::string_view line) {
    const u64 start = take_hex(line).value_or(0);
    if (start == 0 || line.size() < 3 || std::string_view("tTwW").find(line[0]) == line.npos) return;
    const u8 binding = line[0] == 't' ? STB_LOCAL : line[0] == 'T' ? STB_GLOBAL : STB_WEAK;
    const std::string_view name = line.substr(2);
    if (name[0] == '$') return;
    Symbol symbol{.start = start, .end = ~u64{0}, .name = &name.front(), .binding = binding, .sized = false};
    const size_t tab = name.find("\t[");
    if (tab == name.npos) return kallsyms.kernel.add(symbol);
    text[name.data() + tab - text.data()] = '\0';
    const std::string_view module = name.substr(tab + 2, name.find(']', tab) - tab - 2);
    kallsyms.modules[std::string(module)].add(symbol);
  });
  kallsyms.kernel.sort();
  for (auto& [name, table] : kallsyms.modules) table.sort();
}

SymbolTable parse_jit_map(std::string text) {
  SymbolTable table;
  const size_t size = text.size();
  for_each_line({table.keep(std::move(text)), size}, [&](std::string_view line) {
    const std::optional<u64> start = take_hex(line);
    const std::optional<u64> length = start ? take_hex(line) : std::nullopt;
    if (length && !line.empty()) table.add({.start = *start, .end = *start + *length, .name = &line.front()});
  });
  table.sort();
  return table;
}

}  // namespace temper::symbolize
