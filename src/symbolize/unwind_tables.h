#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbolize/dwarf_handle.h"
#include "symbolize/open_files.h"
#include "symbolize/unwind_rule.h"

namespace temper::symbolize {

// One thread's view of the files' .eh_frame and .debug_frame. It reads each distinct address's rule once.
class UnwindTables {
 public:
  UnwindTables(OpenFiles& files, const UnwindAbi& abi) : files_(files), abi_(abi) {}

  // Valid until the next call.
  const UnwindRule& rule_at(recording::Location location) {
    const Key key(location.file, location.offset);
    const auto known = rules_.find(key);
    return known != rules_.end() ? known->second : rules_.emplace(key, read_rule(location)).first->second;
  }

 private:
  using Key = std::pair<recording::FileId, u64>;

  struct EndTable {
    void operator()(Dwarf_CFI* table) const { dwarf_cfi_end(table); }
  };

  UnwindRule read_rule(recording::Location location);
  Dwarf_CFI* eh_frame(recording::FileId file);
  Dwarf_CFI* debug_frame(recording::FileId file);

  OpenFiles& files_;
  const UnwindAbi& abi_;
  absl::flat_hash_map<Key, UnwindRule> rules_;
  absl::flat_hash_map<recording::FileId, std::unique_ptr<Dwarf_CFI, EndTable>> eh_frames_;
  absl::flat_hash_map<recording::FileId, DwarfHandle> debug_frames_;
};

}  // namespace temper::symbolize
