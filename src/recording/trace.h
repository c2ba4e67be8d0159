#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>

#include "recording/event_table.h"

// Hardware traces lie in AUXTRACE records, each a chunk of the stream of one CPU's or one thread's buffer.
namespace temper::recording {

struct TraceChunk {
  Bytes bytes;
  u64 offset = 0;  // in its buffer's stream
  u32 buffer = 0;
  u32 tid = unknown_id;
  u32 cpu = unknown_id;
};

// A stretch of one SPE stream that starts and ends between records, and so can be decoded by itself.
struct SpePiece {
  std::vector<Bytes> parts;
  u32 tid;
  u32 cpu;
};

// Turns the timer's ticks into perf's nanoseconds.
struct TimerScale {
  u64 shift = 0;
  u64 multiplier = 1;
  u64 zero = 0;
  u64 first_tick = 0;
  u64 tick_mask = ~u64{0};

  u64 nanoseconds(u64 ticks) const {
    const __uint128_t whole_ticks = first_tick + ((ticks - first_tick) & tick_mask);
    return zero + static_cast<u64>(whole_ticks * multiplier >> (shift & 63));
  }
};

class Trace {
 public:
  void read_info(const Record& record);
  void read_timer_scale(const Record& record);
  void add_chunk(const TraceChunk& chunk) { chunks_.push_back(chunk); }
  // The hardware lost data at `offset` in the stream of the trailer's CPU or thread.
  void add_gap(const Trailer& trailer, u64 offset);
  // For a raw buffer, which has no AUXTRACE_INFO.
  void assume_spe();
  // Adds what the trace says of the cores and the events.
  void describe(Machine& machine, std::vector<Event>& events) const;

  bool is_spe() const;
  // Such as "Arm SPE"; empty if the recording has no trace.
  std::string name() const;
  // In the order of the file.
  const std::vector<TraceChunk>& chunks() const { return chunks_; }
  const std::optional<TimerScale>& timer_scale() const { return timer_scale_; }
  u32 spe_event(u32 cpu, const std::vector<Event>& events) const;
  std::vector<SpePiece> spe_pieces(size_t piece_size) const;

 private:
  struct SpeCpu {
    u64 midr;
    u64 pmu_type;
  };

  u64 spe_pmu_type(u32 cpu) const;

  std::optional<u32> type_;
  u64 pmu_type_ = 0;
  absl::flat_hash_map<u32, SpeCpu> cpus_;
  std::optional<TimerScale> timer_scale_;
  std::vector<TraceChunk> chunks_;
  absl::flat_hash_map<u32, std::set<u64>> gaps_by_cpu_;
  absl::flat_hash_map<u32, std::set<u64>> gaps_by_tid_;
};

}  // namespace temper::recording
