#pragma once

#include <linux/perf_event.h>

#include <string>

#include "base/bytes.h"

// The parts of the perf.data format that linux/perf_event.h lacks.
namespace temper::recording {

enum RecordType : u32 {
  DeferredCallChain = 22,
  HeaderAttr = 64,
  HeaderTracingData = 66,
  HeaderBuildId = 67,
  AuxtraceInfo = 70,
  Auxtrace = 71,
  AuxtraceError = 72,
  EventUpdate = 78,
  TimeConversion = 79,
  HeaderFeature = 80,
  Compressed = 81,
  Compressed2 = 83,
  FirstSimpleperfType = 32768,
};

inline constexpr u64 deferred_context = -u64{640};
inline constexpr u64 branch_counters_bit = u64{1} << 19;

struct Record {
  u32 type;
  u16 misc;
  Bytes body;  // what follows the header
};

// The size of the record that starts with `header`. Android's simpleperf keeps the high half in `misc`.
inline size_t record_size(const perf_event_header& header) {
  return header.type > FirstSimpleperfType ? size_t{header.misc} << 16 | header.size : header.size;
}

// Such as "MMAP2", or the number for a type that is not known.
std::string record_type_name(u32 type);

// The text before the first NUL of a padded field.
inline std::string_view padded_text(Bytes field) {
  const std::string_view text = as_text(field);
  return text.substr(0, text.find('\0'));
}

}  // namespace temper::recording
