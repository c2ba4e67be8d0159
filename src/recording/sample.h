#pragma once

#include <bit>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "recording/address_space.h"
#include "recording/spe_record.h"

namespace temper::recording {

inline constexpr u32 unknown_id = ~u32{0};

// A u64 in place in the file, where records need not be aligned.
struct [[gnu::packed, gnu::may_alias]] Word {
  u64 value;

  operator u64() const { return value; }
};

// In a call chain, these values are not addresses: they say whose addresses follow.
inline constexpr u64 kernel_context = -u64{128};
inline constexpr u64 user_context = -u64{512};
constexpr bool is_context_marker(u64 word) { return word >= -u64{4095}; }

// An end that lies in code that was not recorded is 0.
struct [[gnu::packed, gnu::may_alias]] BranchEntry {
  u64 from;
  u64 to;
  u64 flags;

  bool mispredicted() const { return (flags & 1) != 0; }
  bool has_prediction() const { return (flags & 3) != 0; }
  bool aborted_transaction() const { return (flags & 8) != 0; }
  // 0 if not reported.
  u32 cycles() const { return flags >> 4 & 0xffff; }
  // PERF_BR_*; 0 if not reported.
  u32 type() const { return flags >> 20 & 0xf; }
  bool on_wrong_path() const { return (flags >> 24 & 3) == 1; }
  // Only in stacks that perf made from SPE.
  bool not_taken() const { return (flags >> 33 & 1) != 0; }
};

struct Registers {
  u64 abi = 0;   // 0 if there are none, 1 for a 32-bit task, 2 for a 64-bit one
  u64 mask = 0;  // which are present, by perf's numbers (asm/perf_regs.h)
  std::span<const Word> values;

  std::optional<u64> get(unsigned number) const {
    if (number >= 64 || (mask >> number & 1) == 0) return std::nullopt;
    return values[std::popcount(mask & ((u64{1} << number) - 1))].value;
  }
};

enum class CpuMode : u8 { Unknown, Kernel, User, Hypervisor, GuestKernel, GuestUser };

// One PERF_RECORD_SAMPLE or one SPE record. What the event did not record is zero, empty or unknown_id.
// It and what it points to are valid only during SampleConsumer::consume.
struct Sample {
  u32 event = 0;  // an index into Recording::events()
  u32 pid = unknown_id;
  u32 tid = unknown_id;
  u32 cpu = unknown_id;
  u64 time = 0;  // in nanoseconds
  u64 period = 0;
  u64 ip = 0;
  CpuMode mode = CpuMode::Unknown;
  // When a group's leader samples for its members, the one record comes once for each event that advanced,
  // with the advance as its period. This is set on all but the first.
  bool is_repeat = false;

  AddressSpace* space = nullptr;  // never null
  const SpeRecord* spe = nullptr;

  // Innermost first, starting with `ip` itself, and with context markers.
  std::span<const Word> call_chain;
  // Newest first. If Event::branches_are_call_stack(), these are the calls that have not returned.
  std::span<const BranchEntry> branches;
  Registers user_registers;
  Bytes user_stack;  // from the stack pointer up

  Registers interrupt_registers;
  Bytes raw;
  u64 data_address = 0;
  u64 physical_address = 0;
  u64 weight = 0;       // usually a latency in cycles
  u64 data_source = 0;  // union perf_mem_data_src

  Location location() const { return space->locate(ip); }
};

// Gets one thread's share of the samples, in no particular order.
class SampleConsumer {
 public:
  virtual ~SampleConsumer() = default;
  virtual void consume(const Sample& sample) = 0;
};

}  // namespace temper::recording
