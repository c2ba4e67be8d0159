#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "program/program.h"

namespace temper {

// Functions by the names that BOLT's profiles use: a local symbol is `name/N` or `name/FILE/N`, where N
// tells apart those of one name in address order, and a PLT stub is `name@PLT`.
class BoltNames {
 public:
  struct Place {
    u64 address;
    u64 size;
  };

  explicit BoltNames(const Program& program);

  std::string name_of(FunctionId id) const;
  std::optional<Place> find(std::string_view name) const;

 private:
  struct Local {
    std::string_view file;
    const Elf64_Sym* symbol;
  };

  std::optional<Place> find_local(std::string_view name) const;
  std::optional<Place> function_at(u64 address) const;

  const Program& program_;
  absl::flat_hash_map<std::string_view, u64> globals_;
  absl::flat_hash_map<std::string_view, absl::InlinedVector<Local, 1>> locals_;  // each by address
};

}  // namespace temper
