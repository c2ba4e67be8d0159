#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper::recording {

// What the recording does not say is empty or zero.
struct Machine {
  std::string hostname;
  std::string kernel_release;
  std::string perf_version;
  std::string architecture;  // as uname gives it
  std::string cpu_description;
  std::string cpu_id;
  u32 cpus_online = 0;
  u64 memory_bytes = 0;
  std::vector<std::string> command_line;  // of the recorder
  std::vector<u64> midr_by_cpu;           // Arm's main id register
  u64 common_midr = 0;                    // if all cores are alike

  u64 midr(u32 cpu) const { return cpu < midr_by_cpu.size() ? midr_by_cpu[cpu] : common_midr; }
};

// The fields without a comment are those of perf_event_attr.
struct Event {
  std::string name;  // as perf prints it, such as "cycles:u"
  std::string pmu;   // if the recording names it
  u32 type = 0;
  u64 config = 0;
  u64 sample_period = 0;  // samples a second if `uses_frequency`
  bool uses_frequency = false;
  bool sample_id_all = false;
  bool inherit = false;
  u64 sample_type = 0;
  u64 read_format = 0;
  u64 branch_sample_type = 0;
  u64 sample_regs_user = 0;
  u64 sample_regs_intr = 0;
  u32 leader = 0;  // the index of its group's leader, or its own
  bool is_spe = false;

  // Whether periods are nanoseconds: cpu-clock and task-clock.
  bool is_clock() const;
  // Whether it exists only to carry mmap, comm and switch records.
  bool is_dummy() const;
  bool has_call_chains() const;
  bool has_user_stacks() const;
  // Whether Sample::branches is the last branches taken.
  bool has_branch_history() const;
  // Whether no kind of taken branch was filtered out, so that code ran straight from one entry to the next.
  bool records_every_branch() const;
  // Whether Sample::branches is LBR in call-stack mode, which is not history.
  bool branches_are_call_stack() const;
};

}  // namespace temper::recording
