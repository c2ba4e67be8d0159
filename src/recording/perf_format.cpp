#include "recording/perf_format.h"

#include <array>

namespace temper::recording {

std::string record_type_name(u32 type) {
  // clang-format off
  static constexpr std::array kernel_types{
      "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE", "MMAP2", "AUX",
      "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT",
      "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED"};
  static constexpr std::array tool_types{
      "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX", "AUXTRACE_INFO",
      "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND",
      "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
      "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN"};
  // clang-format on
  if (type - PERF_RECORD_MMAP < kernel_types.size()) return kernel_types[type - PERF_RECORD_MMAP];
  if (type - HeaderAttr < tool_types.size()) return tool_types[type - HeaderAttr];
  return std::to_string(type);
}

}  // namespace temper::recording
