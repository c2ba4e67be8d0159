#include "recording/features.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <algorithm>

namespace temper::recording {
namespace {

enum Feature : u64 {
  BuildIdTable = 2,
  Hostname = 3,
  KernelRelease = 4,
  PerfVersion = 5,
  Architecture = 6,
  CpuCount = 7,
  CpuDescription = 8,
  CpuId = 9,
  TotalMemory = 10,
  CommandLine = 11,
  EventNames = 12,
  PmuNames = 16,
  Groups = 17,
};

std::string read_string(Cursor& cursor) { return std::string(padded_text(cursor.take(cursor.read<u32>()))); }

void read_build_id_table(Cursor& cursor, BuildIds& build_ids) {
  while (!cursor.at_end()) {
    const auto header = cursor.read<perf_event_header>();
    read_build_id({header.type, header.misc, cursor.take(header.size - sizeof header)}, build_ids);
  }
}

void read_event_names(Cursor& cursor, EventTable& table) {
  const u32 count = cursor.read<u32>();
  const u32 attribute_size = cursor.read<u32>();
  for (u32 i = 0; i < count; ++i) {
    cursor.skip(attribute_size);
    const u32 id_count = cursor.read<u32>();
    std::string name = read_string(cursor);
    const auto ids = cursor.array<Word>(id_count);
    const u32 event = ids.empty() ? i : table.event_with_id(ids[0]).value_or(i);
    if (event < table.events().size() && !name.empty()) table.events()[event].name = std::move(name);
  }
}

void read_pmu_names(Cursor& cursor, std::vector<Event>& events) {
  absl::flat_hash_map<u32, std::string> names;
  for (u32 left = cursor.read<u32>(); left > 0; --left) {
    const u32 type = cursor.read<u32>();
    names[type] = read_string(cursor);
  }
  for (Event& event : events) {
    // On hybrid CPUs, a generic event names its PMU in the top of its configuration.
    const bool is_generic = event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE;
    event.pmu = names[is_generic ? event.config >> PERF_PMU_TYPE_SHIFT : event.type];
  }
}

void read_groups(Cursor& cursor, std::vector<Event>& events) {
  size_t next = 0;
  for (u32 left = cursor.read<u32>(); left > 0; --left) {
    read_string(cursor);
    const size_t leader = cursor.read<u32>();
    const size_t end = std::min(leader + cursor.read<u32>(), events.size());
    for (next = std::max(next, leader); next < end; ++next) {
      events[next].leader = leader;
      events[leader].branch_sample_type |= events[next].branch_sample_type & branch_counters_bit;
    }
  }
  // If one member of a group asks for branch counters, the samples of all hold them.
  for (Event& event : events) {
    event.branch_sample_type |= events[event.leader].branch_sample_type & branch_counters_bit;
  }
}

void read_machine_feature(u64 id, Cursor& cursor, Machine& machine) {
  static constexpr std::pair<Feature, std::string Machine::*> texts[] = {
      {Hostname, &Machine::hostname},
      {KernelRelease, &Machine::kernel_release},
      {PerfVersion, &Machine::perf_version},
      {Architecture, &Machine::architecture},
      {CpuDescription, &Machine::cpu_description},
      {CpuId, &Machine::cpu_id}};
  for (const auto& [feature, text] : texts) {
    if (id == feature) machine.*text = read_string(cursor);
  }
  if (id == CpuId && !absl::SimpleHexAtoi(machine.cpu_id, &machine.common_midr)) machine.common_midr = 0;
  if (id == CpuCount) machine.cpus_online = cursor.seek(sizeof(u32)).read<u32>();
  if (id == TotalMemory) machine.memory_bytes = cursor.read<u64>() * 1024;
  if (id == CommandLine) {
    for (u32 left = cursor.read<u32>(); left > 0; --left) machine.command_line.push_back(read_string(cursor));
  }
}

}  // namespace

void read_feature(u64 id, Bytes section, Machine& machine, EventTable& table, BuildIds& build_ids) {
  if (section.empty()) return;
  Cursor cursor(section, "a header section");
  switch (id) {
    case BuildIdTable:
      return read_build_id_table(cursor, build_ids);
    case EventNames:
      return read_event_names(cursor, table);
    case PmuNames:
      return read_pmu_names(cursor, table.events());
    case Groups:
      return read_groups(cursor, table.events());
    default:
      return read_machine_feature(id, cursor, machine);
  }
}

void read_build_id(const Record& record, BuildIds& build_ids) {
  constexpr u16 has_length = 1 << 15;
  constexpr size_t longest = 20;
  Cursor cursor(record.body, "a build id");
  cursor.skip(sizeof(u32));
  const Bytes field = cursor.take(longest + 4);
  const Bytes id =
      field.first(record.misc & has_length ? std::min<size_t>(field[longest], longest) : longest);
  if (std::ranges::all_of(id, [](u8 byte) { return byte == 0; })) return;
  std::string_view path = padded_text(cursor.take(cursor.remaining()));
  const bool in_kernel = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  if (in_kernel && !path.starts_with('[') && path.find(".ko") == std::string_view::npos) path = kernel_name;
  build_ids[std::string(path)] = absl::BytesToHexString(std::string(as_text(id)));
}

}  // namespace temper::recording
