#include "recording/tally.h"

namespace temper::recording {

const LossText& text_of(Loss loss) {
  static constexpr std::string_view bigger_buffer = "record with a larger buffer (-m) or a longer period";
  static constexpr std::string_view bigger_trace_buffer =
      "record with a larger trace buffer (-m ,SIZE) or a longer period";
  static constexpr std::string_view damaged = "copy the file again, or record again";
  static constexpr std::array<LossText, loss_count> texts{{
      {"lost_records", "records lost because perf's buffer was full", bigger_buffer},
      {"lost_samples", "samples that the kernel or the hardware reported lost", bigger_buffer},
      {"throttles", "times that the kernel throttled sampling", "record with a longer period"},
      {"trace_truncations", "times that tracing stopped because its buffer was full", bigger_trace_buffer},
      {"trace_gaps", "times that the hardware lost trace data", bigger_trace_buffer},
      {"trace_collisions", "trace buffers in which samples collided and were dropped",
       "record with a longer period"},
      {"trace_errors", "trace errors that perf noted", "see 'perf script --itrace=e'"},
      {"incomplete_maps", "processes whose mappings perf stopped listing",
       "record with a longer --proc-map-timeout"},
      {"malformed_records", "malformed records or header sections skipped", damaged},
      {"unread_bytes", "bytes unread, from where the recording is cut short or damaged", damaged},
      {"malformed_samples", "malformed samples skipped", damaged},
      {"unknown_event_samples", "samples skipped because their event is not described", damaged},
      {"bad_spe_bytes", "bytes of SPE data that start no packet", damaged},
      {"damaged_spe_records", "SPE records dropped as cut or damaged",
       "a few are normal in snapshot mode or after lost data"},
      {"unknown_thread_samples", "samples whose thread is not known",
       "record with --switch-events and timestamps"},
  }};
  return texts[static_cast<size_t>(loss)];
}

Tally& Tally::operator+=(const Tally& other) {
  sample_records += other.sample_records;
  spe_records += other.spe_records;
  for (size_t i = 0; i < loss_count; ++i) losses[i] += other.losses[i];
  return *this;
}

}  // namespace temper::recording
