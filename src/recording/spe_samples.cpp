// An SPE record names no process, and its time is in timer ticks. This finds both.

#include "recording/sample_decoder.h"
#include "recording/spe_decoder.h"

namespace temper::recording {
namespace {

// One Timelines entry, looked up again only when the key or the moment calls for it.
class TaskCache {
 public:
  explicit TaskCache(const Timelines<Task>& timelines) : timelines_(timelines) {}

  Task at(u32 key, Moment moment) {
    if (key != key_ || !task_.holds_at(moment)) {
      key_ = key;
      task_ = timelines_.at(key, moment);
    }
    return task_.value;
  }

 private:
  const Timelines<Task>& timelines_;
  u32 key_ = 0;
  Lasting<Task> task_;
};

class TaskFinder {
 public:
  TaskFinder(const History& history, const SpePiece& piece)
      : piece_(piece),
        by_context_(history.task_by_tid()),
        by_cpu_(history.task_by_cpu()),
        by_buffer_(history.task_by_tid()) {}

  // A context packet holds the thread's id, but as the root namespace sees it, so one that the recording
  // does not know gives way to the switch records and then to the owner of the buffer.
  Task find(const SpeRecord& record, Moment moment) {
    const bool has_context = record.has(SpeField::Context);
    if (has_context) {
      if (const Task task = by_context_.at(record.context, moment); task.pid != unknown_id) return task;
    }
    if (moment != last_moment) {
      if (const Task task = by_cpu_.at(piece_.cpu, moment); task.pid != unknown_id) return task;
    }
    if (const Task task = by_buffer_.at(piece_.tid, moment); task.pid != unknown_id) return task;
    return {unknown_id, has_context ? record.context : piece_.tid};
  }

 private:
  const SpePiece& piece_;
  TaskCache by_context_;
  TaskCache by_cpu_;
  TaskCache by_buffer_;
};

}  // namespace

Tally decode_spe_samples(const RecordingIndex& index, const SpePiece& piece, SampleConsumer& consumer) {
  Tally tally;
  SpeDecoder decoder(tally);
  TaskFinder tasks(index.history, piece);
  SpaceFinder spaces(index.history);
  const std::optional<TimerScale> scale = index.trace.timer_scale();
  const bool has_times = index.table.has_times();
  Sample sample{.event = index.trace.spe_event(piece.cpu, index.table.events()), .cpu = piece.cpu};
  sample.period = std::max<u64>(index.table.events()[sample.event].sample_period, 1);
  for (const Bytes part : piece.parts) {
    decoder.feed(part);
    while (const SpeRecord* record = decoder.next()) {
      sample.time = scale && record->timestamp != 0 ? scale->nanoseconds(record->timestamp) : 0;
      // With no time, the last mappings are the best guess.
      const Moment moment = has_times && sample.time != 0 ? sample.time : last_moment;
      const Task task = tasks.find(*record, moment);
      sample.pid = task.pid;
      sample.tid = task.tid;
      sample.space = spaces.find(task.pid, moment);
      sample.spe = record;
      sample.ip = record->pc;
      sample.mode = record->pc >> 63 != 0 ? CpuMode::Kernel : CpuMode::User;
      sample.data_address = record->data_address;
      sample.physical_address = record->physical_address;
      sample.weight = record->total_latency;
      ++tally.spe_records;
      if (task.pid == unknown_id) ++tally[Loss::UnknownThreadSamples];
      consumer.consume(sample);
    }
  }
  decoder.finish();
  return tally;
}

}  // namespace temper::recording
