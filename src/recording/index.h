#pragma once

#include <map>

#include "base/mapped_file.h"
#include "recording/history.h"
#include "recording/tally.h"
#include "recording/trace.h"

namespace temper::recording {

// About how many bytes a thread takes at a time.
inline constexpr size_t piece_size = 1 << 20;

// The last value read from each counter, by its id and, if each thread has its own, the thread.
using CounterValues = absl::flat_hash_map<std::pair<u64, u32>, u64>;

// Whole records, some of them samples.
struct SamplePiece {
  Bytes records;
  u64 position;            // of the first, among all the recording's records
  CounterValues counters;  // before the first
};

// What one walk over a recording's record headers finds.
struct RecordingIndex {
  std::string path;
  std::vector<MappedFile> storage;  // what every view below points into
  std::string_view form;            // "file", "pipe", "folder" or "raw"
  u64 size = 0;                     // in bytes, as stored
  bool is_compressed = false;
  bool is_cut_short = false;

  Machine machine;
  EventTable table;
  History history;
  Trace trace;
  std::vector<SamplePiece> sample_pieces;
  // The user parts of call chains that the kernel wrote after their samples, by cookie.
  absl::flat_hash_map<u64, std::span<const Word>> deferred_call_chains;
  std::map<u32, u64> record_counts;  // by type
  Tally tally;
};

RecordingIndex index_recording(const std::string& path);

}  // namespace temper::recording
