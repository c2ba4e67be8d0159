#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"

// Arm's Statistical Profiling Extension picks one operation in every period, follows it through the
// pipeline, and writes what happened to it as a record made of packets.
namespace temper::recording {

// Bit numbers in the events packet.
enum class SpeEvent : u8 {
  Exception = 0,
  Retired = 1,  // clear for an operation on a wrong path
  L1Access = 2,
  L1Refill = 3,
  TlbAccess = 4,
  TlbWalk = 5,
  NotTaken = 6,
  Mispredicted = 7,
  LastLevelAccess = 8,
  LastLevelMiss = 9,
  RemoteAccess = 10,
  Misaligned = 11,
  Transactional = 16,
  PartialPredicate = 17,  // an empty predicate sets this too
  EmptyPredicate = 18,
  L2Access = 19,
  L2Miss = 20,
  HitModified = 21,
  RecentlyFetched = 22,
  Snooped = 23,
  StreamingSve = 24,
  SharedUnit = 25,
};

// The packets that a record may or may not have.
enum class SpeField : u8 {
  Pc,
  Target,
  DataAddress,
  PhysicalAddress,
  PreviousTarget,
  TotalLatency,
  IssueLatency,
  TranslationLatency,
  AlternateIssueLatency,
  Events,
  Operation,
  DataSource,
  Context,
  Timestamp,
};

// An upper bound on a vector or tile size, rounded up to a power of two.
struct SpeSize {
  u32 bits;
  bool is_more;  // the size is more than `bits`, with no bound

  auto operator<=>(const SpeSize&) const = default;
};

// The operation type packet.
struct SpeOperation {
  enum class Class : u8 { Other, Memory, Branch, Unknown };
  enum class Kind : u8 {
    General,  // of class Other, or a load or store of general registers
    Sve,      // data processing, or a load or store of SVE or SME registers
    Sme,
    SimdRegisters,
    UnspecifiedRegisters,
    Extended,  // atomic, exclusive or acquire/release
    AllocationTag,
    MemoryCopy,
    MemorySet,
    SystemRegister,
    ControlStack,
    Branch,
    Reserved,
  };
  enum class BranchRole : u8 { NotReported, Call, Return, Neither };

  Class type = Class::Unknown;
  u8 bits = 0;

  Kind kind() const;
  bool is_branch() const { return type == Class::Branch; }
  bool is_load() const { return type == Class::Memory && (bits & 1) == 0; }
  bool is_store() const { return type == Class::Memory && (bits & 1) != 0; }
  bool is_sve() const { return kind() == Kind::Sve; }
  bool is_indirect() const { return is_branch() && (bits & 2) != 0; }
  BranchRole branch_role() const { return static_cast<BranchRole>(is_branch() ? bits >> 3 & 3 : 0); }
  bool is_conditional() const;
  // Loads and stores do not say.
  bool is_floating_point() const;
  bool is_advanced_simd() const;
  bool is_predicated() const;
  bool is_gather_scatter() const;
  bool is_atomic() const;
  bool is_exclusive() const;
  bool is_acquire_release() const;
  unsigned tile_size_code() const { return (bits >> 3 & 14) | (bits >> 2 & 1); }
  // The effective vector length of an SVE operation, or the tile size of an SME one.
  std::optional<SpeSize> vector_size() const;
};

// A field that has() denies is zero. Virtual addresses are widened to 64 bits and have no tag.
struct SpeRecord {
  u64 pc = 0;
  u64 target = 0;
  u64 data_address = 0;
  u64 physical_address = 0;
  u64 previous_target = 0;  // where the last taken branch landed: code ran straight from there to `pc`
  u64 events = 0;
  u64 data_source = 0;
  u64 timestamp = 0;  // in timer ticks
  u32 context = 0;
  u16 total_latency = 0;  // in cycles, like the next three
  u16 issue_latency = 0;
  u16 translation_latency = 0;
  u16 alternate_issue_latency = 0;
  u16 fields = 0;
  SpeOperation operation;
  u8 exception_level = 0;

  bool has(SpeField field) const { return (fields >> static_cast<unsigned>(field) & 1) != 0; }
  bool has(SpeEvent event) const { return (events >> static_cast<unsigned>(event) & 1) != 0; }
  bool on_wrong_path() const { return has(SpeField::Events) && !has(SpeEvent::Retired); }
};

// Where a load or store found its data.
enum class MemoryLevel : u8 {
  Unknown,
  L1,
  L2,
  BeyondL1,  // it missed L1, and the record says no more
  PeerCore,
  Cluster,
  PeerCluster,
  LastLevel,
  Memory,
  Remote,
  Device,
};
inline constexpr size_t memory_level_count = static_cast<size_t>(MemoryLevel::Device) + 1;

// From the data source packet if the encoding of the core with this MIDR is known, else from the events.
MemoryLevel memory_level(const SpeRecord& record, u64 midr);

std::string_view name_of(MemoryLevel level);
std::string_view name_of(SpeOperation::Kind kind);
// Such as "Neoverse V2"; empty for a core that is not known.
std::string_view core_name(u64 midr);

}  // namespace temper::recording
