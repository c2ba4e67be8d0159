#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "base/cursor.h"
#include "recording/metadata.h"
#include "recording/perf_format.h"
#include "recording/sample.h"

namespace temper::recording {

// What sample_id_all adds to the end of the kernel's other records.
struct Trailer {
  u32 pid = unknown_id;
  u32 tid = unknown_id;
  u32 cpu = unknown_id;
  u64 time = 0;
};

// The events of a recording, and which of them each record belongs to.
class EventTable {
 public:
  // Reads one perf_event_attr, of whatever size it says it has, and returns the new event's index.
  u32 add(Cursor& attribute);
  void add_ids(u32 event, Bytes ids);

  std::vector<Event>& events() { return events_; }
  const std::vector<Event>& events() const { return events_; }

  std::optional<u32> event_with_id(u64 id) const;
  // The id in the body of a PERF_RECORD_SAMPLE; 0, which stands for the first event, if there is no need of
  // one.
  u64 id_of_sample(Bytes body) const {
    return sample_id_offset_ ? Cursor(body, "a sample").seek(*sample_id_offset_).read<u64>() : 0;
  }
  Trailer trailer_of(const Record& record) const;
  // Whether mmap, fork and the like carry times. If not, their order in the file is all there is.
  bool has_times() const;

 private:
  std::vector<Event> events_;
  absl::flat_hash_map<u64, u32> event_by_id_;
  std::optional<size_t> sample_id_offset_;
};

}  // namespace temper::recording
