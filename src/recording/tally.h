#pragma once

#include <array>
#include <string_view>

#include "base/bytes.h"

namespace temper::recording {

// Every way in which a sample can be lost, dropped or left without an owner.
enum class Loss : u8 {
  // Known once the recording is open.
  LostRecords,
  LostSamples,
  Throttles,
  TraceTruncations,
  TraceGaps,
  TraceCollisions,
  TraceErrors,
  IncompleteMaps,
  MalformedRecords,
  UnreadBytes,
  // Known once its samples have been visited.
  MalformedSamples,
  UnknownEventSamples,
  BadSpeBytes,
  DamagedSpeRecords,
  UnknownThreadSamples,
};
inline constexpr size_t loss_count = static_cast<size_t>(Loss::UnknownThreadSamples) + 1;

struct LossText {
  std::string_view key;      // for JSON
  std::string_view meaning;  // reads on from a number
  std::string_view remedy;
};
const LossText& text_of(Loss loss);

struct Tally {
  u64 sample_records = 0;  // PERF_RECORD_SAMPLE
  u64 spe_records = 0;     // whole ones that have a PC
  std::array<u64, loss_count> losses{};

  u64& operator[](Loss loss) { return losses[static_cast<size_t>(loss)]; }
  u64 operator[](Loss loss) const { return losses[static_cast<size_t>(loss)]; }
  Tally& operator+=(const Tally& other);
};

}  // namespace temper::recording
