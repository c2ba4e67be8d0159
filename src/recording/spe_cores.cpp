// What a data source value means is up to each core.

#include <algorithm>
#include <array>

#include "recording/spe_record.h"

namespace temper::recording {
namespace {

using enum MemoryLevel;
using Encoding = std::array<MemoryLevel, 19>;

constexpr Encoding encoding(std::initializer_list<std::pair<size_t, MemoryLevel>> levels) {
  Encoding result{};
  for (const auto& [value, level] : levels) result[value] = level;
  return result;
}

// clang-format off
constexpr Encoding common = encoding({
    {0x0, L1}, {0x8, L2}, {0x9, PeerCore}, {0xa, Cluster}, {0xb, LastLevel}, {0xc, PeerCluster},
    {0xd, Remote}, {0xe, Memory}});
constexpr Encoding ampere_one = encoding({
    {0x0, PeerCore}, {0x3, LastLevel}, {0x5, Remote}, {0x7, Memory}, {0x8, L1}, {0x9, L2}});
constexpr Encoding hisilicon = encoding({
    {0, PeerCore}, {1, PeerCore}, {2, LastLevel}, {3, LastLevel}, {4, PeerCluster}, {5, PeerCluster},
    {6, Remote}, {7, Remote}, {8, Memory}, {9, Remote}, {13, Device}, {16, L2}, {17, L2}, {18, L1}});
// clang-format on
constexpr Encoding not_known{};

struct Core {
  u32 midr;
  std::string_view name;
  const Encoding* sources;
};

constexpr Core cores[] = {
    {0x410fd4f0, "Neoverse V2", &common},        {0x410fd0c0, "Neoverse N1", &common},
    {0x410fd400, "Neoverse V1", &common},        {0x410fd490, "Neoverse N2", &common},
    {0x410fd840, "Neoverse V3", &common},        {0x410fd830, "Neoverse V3AE", &common},
    {0x410fd8e0, "Neoverse N3", &not_known},     {0x6d0fd490, "Azure Cobalt 100", &common},
    {0x410fd4b0, "Cortex-A78C", &common},        {0x410fd4d0, "Cortex-A715", &common},
    {0x410fd810, "Cortex-A720", &common},        {0x410fd890, "Cortex-A720AE", &common},
    {0x410fd870, "Cortex-A725", &common},        {0x410fd440, "Cortex-X1", &common},
    {0x410fd4c0, "Cortex-X1C", &common},         {0x410fd4e0, "Cortex-X3", &common},
    {0x410fd820, "Cortex-X4", &common},          {0x410fd850, "Cortex-X925", &common},
    {0x4e0f0100, "NVIDIA Olympus", &common},     {0xc00fac40, "AmpereOne", &ampere_one},
    {0x480fd060, "HiSilicon HIP12", &hisilicon},
};

const Core* find_core(u64 midr) {
  constexpr u64 without_revision = 0xff0ffff0;
  const Core* core = std::ranges::find(cores, midr & without_revision, &Core::midr);
  return core == std::end(cores) ? nullptr : core;
}

MemoryLevel level_from_events(const SpeRecord& record) {
  if (record.has(SpeEvent::RemoteAccess)) return Remote;
  if (record.has(SpeEvent::LastLevelMiss)) return Memory;
  if (record.has(SpeEvent::LastLevelAccess)) return LastLevel;
  if (record.has(SpeEvent::L2Access) && !record.has(SpeEvent::L2Miss)) return L2;
  if (record.has(SpeEvent::L1Refill)) return BeyondL1;
  return record.has(SpeEvent::L1Access) ? L1 : Unknown;
}

}  // namespace

MemoryLevel memory_level(const SpeRecord& record, u64 midr) {
  if (record.has(SpeField::DataSource) && record.operation.is_load() && record.data_source < common.size()) {
    const Core* core = find_core(midr);
    const MemoryLevel level = core != nullptr ? (*core->sources)[record.data_source] : Unknown;
    if (level != Unknown) return level;
  }
  return level_from_events(record);
}

std::string_view name_of(MemoryLevel level) {
  static constexpr std::array<std::string_view, memory_level_count> names{
      "unknown",      "L1",         "L2",     "beyond-L1", "peer-core", "cluster",
      "peer-cluster", "last-level", "memory", "remote",    "device"};
  return names[static_cast<size_t>(level)];
}

std::string_view core_name(u64 midr) {
  const Core* core = find_core(midr);
  return core != nullptr ? core->name : "";
}

}  // namespace temper::recording
