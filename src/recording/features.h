#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "recording/event_table.h"

// The sections in which perf describes the machine, the events and the files.
namespace temper::recording {

using FeatureSections = std::map<u64, Bytes>;
inline constexpr u64 folder_feature = 24;
inline constexpr std::string_view kernel_name = "[kernel.kallsyms]";

// In hex, by path; the kernel's is under kernel_name.
using BuildIds = absl::flat_hash_map<std::string, std::string>;

// Takes what one section says, and ignores a section that is of no use.
void read_feature(u64 id, Bytes section, Machine& machine, EventTable& table, BuildIds& build_ids);
void read_build_id(const Record& record, BuildIds& build_ids);

}  // namespace temper::recording
