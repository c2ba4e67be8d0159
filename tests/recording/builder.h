#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "recording/recording.h"

// Writes perf.data files byte by byte, for what no perf on this machine can record.
namespace temper::test {

using Words = std::vector<u64>;

std::string bytes_of(const Words& words);
std::string record(u32 type, const std::string& body, u16 misc = 0);
constexpr u64 pair(u32 low, u32 high) { return u64{high} << 32 | low; }

inline constexpr u64 usual_fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
inline constexpr u32 spe_pmu = 8;

perf_event_attr attribute(u64 sample_type = usual_fields);

// These suit events that start with usual_fields.
std::string sample(u32 pid, u64 time, u64 ip, const Words& more = {});
std::string side_record(u32 type, const std::string& body, u16 misc, u64 time, u64 task = 0, u32 cpu = 0);
std::string mmap_record(u32 pid, u64 time, u64 start, u64 size, u64 offset, const std::string& path,
                        Bytes build_id = {});
std::string fork_record(u32 pid, u32 tid, u32 parent, u64 time);
std::string comm_record(u32 pid, u64 time, const std::string& name, bool is_exec);

// The description of an SPE trace whose timer counts nanoseconds. With no MIDRs, it is of the first version.
std::string spe_description(const Words& midr_by_cpu = {});
std::string trace_chunk(const std::string& bytes, u64 offset, u32 cpu, u32 tid = ~0U);
std::string packet(u8 header, u64 payload);

struct Builder {
  std::vector<perf_event_attr> attributes{attribute()};  // event i has the id 100 + i
  u32 attribute_size = sizeof(perf_event_attr);
  std::string records;
  std::map<u32, std::string> features;

  std::string file() const;
  std::string pipe() const;
};

struct Reading {
  std::vector<std::string> lines;  // sorted
  recording::Tally tally;
};
using Describe = std::function<std::string(const recording::Recording&, const recording::Sample&)>;

// "PATH+OFFSET", or "?" for an address that is not mapped.
std::string place_of(const recording::Recording& recording, const recording::Sample& sample);
Reading read_path(const std::string& path, const Describe& describe = place_of);
Reading read_bytes(const std::string& contents, const Describe& describe = place_of);

}  // namespace temper::test
