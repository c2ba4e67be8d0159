#include "profile/bolt_names.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

namespace temper {
namespace {

constexpr std::string_view unnamed_prefix = "__BOLT_FDE_FUNCat";
constexpr std::string_view plt_suffix = "@PLT";

absl::string_view for_absl(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

BoltNames::BoltNames(const Program& program) : program_(program) {
  std::string_view file;
  for (const Elf64_Sym& symbol : program.symbols().entries) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE) file = program.symbols().name(symbol);
    if (!is_function_symbol(symbol)) continue;
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) {
      locals_[program.symbols().name(symbol)].push_back({file, &symbol});
    } else {
      globals_[program.symbols().name(symbol)] = symbol.st_value;
    }
  }
  for (auto& [name, locals] : locals_) {
    std::ranges::stable_sort(locals, {}, [](const Local& local) { return local.symbol->st_value; });
  }
}

std::string BoltNames::name_of(FunctionId id) const {
  const Function& function = program_.functions()[id];
  const std::string_view name = program_.symbol_name(id);
  if (name.empty()) return fmt::format("{}{:x}", unnamed_prefix, function.address);
  const Elf64_Sym* symbol = &program_.symbols().entries[function.symbol];
  if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL) return std::string(name);
  const auto& locals = locals_.at(name);
  return fmt::format("{}/{}", name, std::ranges::find(locals, symbol, &Local::symbol) - locals.begin() + 1);
}

std::optional<BoltNames::Place> BoltNames::function_at(u64 address) const {
  const FunctionId id = program_.functions().containing(address);
  if (id == no_id) return {};
  return Place{address, program_.functions()[id].end() - address};
}

std::optional<BoltNames::Place> BoltNames::find_local(std::string_view name) const {
  const size_t first_slash = name.find('/');
  const size_t last_slash = name.rfind('/');
  const auto locals = locals_.find(name.substr(0, first_slash));
  u64 number = 0;
  if (last_slash == std::string_view::npos || locals == locals_.end() ||
      !absl::SimpleAtoi(for_absl(name.substr(last_slash + 1)), &number)) {
    return {};
  }
  const std::string_view file = name.substr(0, last_slash).substr(std::min(first_slash + 1, last_slash));
  for (const Local& local : locals->second) {
    if ((file.empty() || local.file == file) && --number == 0) return function_at(local.symbol->st_value);
  }
  return {};
}

std::optional<BoltNames::Place> BoltNames::find(std::string_view name) const {
  if (const auto global = globals_.find(name); global != globals_.end()) return function_at(global->second);
  if (name.ends_with(plt_suffix)) {
    name.remove_suffix(plt_suffix.size());
    const auto stub = std::ranges::find(program_.plt_stubs(), name, &PltStub::name);
    return stub == program_.plt_stubs().end() ? std::nullopt : std::optional(Place{stub->address, 16});
  }
  u64 address = 0;
  if (name.starts_with(unnamed_prefix) &&
      absl::SimpleHexAtoi(for_absl(name.substr(unnamed_prefix.size())), &address)) {
    return function_at(address);
  }
  return find_local(name);
}

}  // namespace temper
