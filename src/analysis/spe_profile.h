#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "recording/spe_record.h"

namespace temper::analysis {

// What an SPE record says of its operation, apart from addresses and times. An instruction has few of these,
// so records are counted by place and outcome, and sorted into kinds only afterwards.
class SpeOutcome {
 public:
  SpeOutcome() = default;
  // `core` numbers the kind of core, whose data source codes are its own.
  SpeOutcome(const recording::SpeRecord& record, u8 core)
      : bits_((record.events & kept_events) | u64{record.has(recording::SpeField::TotalLatency)} << 30 |
              u64{record.has(recording::SpeField::DataSource)} << 31 | u64{record.operation.bits} << 32 |
              static_cast<u64>(record.operation.type) << 40 | std::min<u64>(record.data_source, 0xff) << 48 |
              u64{core} << 56) {}

  bool has(recording::SpeEvent event) const { return (bits_ >> static_cast<unsigned>(event) & 1) != 0; }
  recording::SpeOperation operation() const {
    return {static_cast<recording::SpeOperation::Class>(bits_ >> 40 & 3), static_cast<u8>(bits_ >> 32)};
  }
  bool is_timed() const { return (bits_ >> 30 & 1) != 0; }
  recording::MemoryLevel level(std::span<const u64> midr_by_core) const;

  u64 bits() const { return bits_; }
  bool operator==(const SpeOutcome&) const = default;

 private:
  static constexpr u64 kept_events = 0x3ff0fff;  // those that the architecture defines

  u64 bits_ = 0;
};

// A number of operations, and the sums of their latencies in cycles.
struct SpeSums {
  u64 samples = 0;
  u64 latency = 0;
  u64 issue_latency = 0;
  u64 translation_latency = 0;

  SpeSums& operator+=(const SpeSums& other) {
    samples += other.samples;
    latency += other.latency;
    issue_latency += other.issue_latency;
    translation_latency += other.translation_latency;
    return *this;
  }
};

// The same place and outcome may have several of these.
struct SpeCount {
  u32 place;
  recording::MemoryLevel level;
  SpeOutcome outcome;
  SpeSums sums;
};

// Some operations, with the sum of their total latencies.
struct Timed {
  u64 samples = 0;
  u64 timed_samples = 0;  // those that have a latency
  u64 latency = 0;
};

enum class OperationClass : u8 { Load, Store, Branch, Other };
inline constexpr size_t operation_class_count = 4;

inline OperationClass class_of(recording::SpeOperation operation) {
  using enum OperationClass;
  static constexpr OperationClass by_type_and_lowest_bit[4][2] = {
      {Other, Other}, {Load, Store}, {Branch, Branch}, {Other, Other}};
  return by_type_and_lowest_bit[static_cast<size_t>(operation.type)][operation.bits & 1];
}

// The figures of a function, a line or the whole run. Each plain number counts sampled operations.
struct SpeFigures {
  Timed all;
  u64 issue_latency = 0;
  u64 translation_latency = 0;
  std::array<Timed, operation_class_count> by_class{};
  std::array<Timed, recording::memory_level_count> loads_by_level{};
  u64 not_retired = 0;
  u64 mispredicted = 0;
  u64 l1_accesses = 0;
  u64 l1_misses = 0;
  u64 last_level_accesses = 0;
  u64 last_level_misses = 0;
  u64 tlb_accesses = 0;
  Timed tlb_walks;
  u64 sve = 0;
  u64 sve_memory = 0;
  u64 sve_floating_point = 0;
  u64 sve_predicated = 0;
  u64 sve_gather_scatter = 0;
  u64 sve_partial_predicate = 0;  // without the empty ones
  u64 sve_empty_predicate = 0;
  u64 sme = 0;

  void add(const SpeCount& count);
  const Timed& of(OperationClass type) const { return by_class[static_cast<size_t>(type)]; }
};

// How many operations took each number of cycles.
struct LatencyHistogram {
  std::vector<u64> counts;

  void add(u16 cycles) {
    if (cycles >= counts.size()) counts.resize(cycles + 1);
    ++counts[cycles];
  }
  LatencyHistogram& operator+=(const LatencyHistogram& other);
  // The least latency that `percent` of the operations did not exceed; nothing if there are none.
  std::optional<u32> percentile(unsigned percent) const;
};

struct SpeRow {
  u32 index;  // into CodeMap::functions or CodeMap::lines
  SpeFigures figures;
};

struct SpeProfile {
  std::vector<SpeCount> counts;
  std::array<LatencyHistogram, operation_class_count> latencies;

  // The rest follows from `counts`. Rows come by falling sum of latencies.
  SpeFigures whole;
  std::map<recording::SpeSize, u64> vector_lengths;  // of SVE operations
  std::vector<SpeRow> functions;
  std::vector<SpeRow> lines;
};

}  // namespace temper::analysis
