#include "recording/sample_decoder.h"

#include <utility>

#include "base/error.h"

namespace temper::recording {
namespace {

// What PERF_SAMPLE_READ holds: one counter, or all of a group's.
struct CounterReadings {
  std::span<const Word> words;
  size_t stride = 1;
  size_t id_index = 0;
};

CounterReadings read_counters(Cursor& cursor, u64 format) {
  const size_t times =
      std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const size_t words = 1 + std::popcount(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
  CounterReadings readings;
  if (format & PERF_FORMAT_GROUP) {
    const u64 count = std::min<u64>(cursor.read<u64>(), cursor.remaining());
    cursor.array<Word>(times);
    readings = {cursor.array<Word>(count * words), words, 1};
  } else {
    readings = {cursor.array<Word>(words + times), words + times, 1 + times};
  }
  return format & PERF_FORMAT_ID ? readings : CounterReadings{};
}

Registers read_registers(Cursor& cursor, u64 mask) {
  const u64 abi = cursor.read<u64>();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return {};
  return {abi, mask, cursor.array<Word>(std::popcount(mask))};
}

Bytes read_user_stack(Cursor& cursor) {
  const Bytes stack = cursor.take(cursor.read<u64>());
  return stack.empty() ? stack : stack.first(std::min<u64>(cursor.read<u64>(), stack.size()));
}

// Reads the samples of one piece. All samples of an event have the same fields, so `sample_` is cleared only
// when the event changes.
class SampleParser {
 public:
  SampleParser(const RecordingIndex& index, const SamplePiece& piece, Tally& tally)
      : table_(index.table), piece_(piece), tally_(tally) {}

  // The next sample, without its address space; null at the end.
  Sample* next() {
    while (piece_.records.size() - position_ >= sizeof(perf_event_header)) {
      const auto header = load<perf_event_header>(&piece_.records[position_]);
      const size_t size = record_size(header);
      if (size < sizeof header || size > piece_.records.size() - position_) break;
      const Bytes body = piece_.records.subspan(position_ + sizeof header, size - sizeof header);
      position_ += size;
      if (header.type == PERF_RECORD_SAMPLE && parse(header.misc, body)) return &sample_;
    }
    return nullptr;
  }

  // Of the latest sample.
  const Event& event() const { return *event_; }
  const CounterReadings& readings() const { return readings_; }
  u64 position() const { return piece_.position + position_ - 1; }

 private:
  bool parse(u16 misc, Bytes body) try {
    ++tally_.sample_records;
    if (const u64 id = table_.id_of_sample(body); (id != id_ || event_ == nullptr) && !choose_event(id)) {
      ++tally_[Loss::UnknownEventSamples];
      return false;
    }
    const u8 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample_.mode = mode <= PERF_RECORD_MISC_GUEST_USER ? static_cast<CpuMode>(mode) : CpuMode::Unknown;
    Cursor cursor(body, "a sample");
    read_fixed_fields(cursor);
    read_stacks(cursor);
    read_memory_fields(cursor);
    return true;
  } catch (const Malformed&) {
    ++tally_[Loss::MalformedSamples];
    return false;
  }

  bool choose_event(u64 id) {
    const std::optional<u32> index = table_.event_with_id(id);
    if (!index) return false;
    id_ = id;
    event_ = &table_.events()[*index];
    // In frequency mode the period varies, and sample_period is not one.
    sample_ = {.event = *index, .period = event_->uses_frequency ? 1 : event_->sample_period};
    readings_ = {};
    return true;
  }

  void read_fixed_fields(Cursor& cursor) {
    const u64 type = event_->sample_type;
    if (type & PERF_SAMPLE_IDENTIFIER) cursor.skip(sizeof(u64));
    if (type & PERF_SAMPLE_IP) sample_.ip = cursor.read<u64>();
    if (type & PERF_SAMPLE_TID) {
      sample_.pid = cursor.read<u32>();
      sample_.tid = cursor.read<u32>();
    }
    if (type & PERF_SAMPLE_TIME) sample_.time = cursor.read<u64>();
    if (type & PERF_SAMPLE_ADDR) sample_.data_address = cursor.read<u64>();
    if (type & PERF_SAMPLE_ID) cursor.skip(sizeof(u64));
    if (type & PERF_SAMPLE_STREAM_ID) cursor.skip(sizeof(u64));
    if (type & PERF_SAMPLE_CPU) sample_.cpu = cursor.read<u64>();
    if (type & PERF_SAMPLE_PERIOD) sample_.period = cursor.read<u64>();
  }

  void read_stacks(Cursor& cursor) {
    const u64 type = event_->sample_type;
    if (type & PERF_SAMPLE_READ) readings_ = read_counters(cursor, event_->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) sample_.call_chain = cursor.array<Word>(cursor.read<u64>());
    if (type & PERF_SAMPLE_RAW) sample_.raw = cursor.take(cursor.read<u32>());
    if (type & PERF_SAMPLE_BRANCH_STACK) {
      const u64 count = cursor.read<u64>();
      if (event_->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) cursor.skip(sizeof(u64));
      sample_.branches = cursor.array<BranchEntry>(count);
      if (event_->branch_sample_type & branch_counters_bit) cursor.array<Word>(count);
    }
    if (type & PERF_SAMPLE_REGS_USER) {
      sample_.user_registers = read_registers(cursor, event_->sample_regs_user);
    }
    if (type & PERF_SAMPLE_STACK_USER) sample_.user_stack = read_user_stack(cursor);
  }

  // The cgroup, page sizes and trace data that may follow are of no use.
  void read_memory_fields(Cursor& cursor) {
    const u64 type = event_->sample_type;
    if (type & PERF_SAMPLE_WEIGHT) sample_.weight = cursor.read<u64>();
    if (type & PERF_SAMPLE_WEIGHT_STRUCT) sample_.weight = static_cast<u32>(cursor.read<u64>());
    if (type & PERF_SAMPLE_DATA_SRC) sample_.data_source = cursor.read<u64>();
    if (type & PERF_SAMPLE_TRANSACTION) cursor.skip(sizeof(u64));
    if (type & PERF_SAMPLE_REGS_INTR) {
      sample_.interrupt_registers = read_registers(cursor, event_->sample_regs_intr);
    }
    if (type & PERF_SAMPLE_PHYS_ADDR) sample_.physical_address = cursor.read<u64>();
  }

  const EventTable& table_;
  const SamplePiece& piece_;
  Tally& tally_;
  size_t position_ = 0;
  u64 id_ = 0;
  const Event* event_ = nullptr;
  Sample sample_;
  CounterReadings readings_;
};

// Calls advanced(id, by) for each counter in the parser's latest sample that has moved.
template <typename Advanced>
void advance_counters(const SampleParser& parser, u32 tid, CounterValues& values, const Advanced& advanced) {
  const CounterReadings& readings = parser.readings();
  for (size_t i = 0; i < readings.words.size(); i += readings.stride) {
    const u64 id = readings.words[i + readings.id_index];
    const u64 before = std::exchange(values[{id, parser.event().inherit ? tid : 0}], readings.words[i]);
    if (readings.words[i] > before) advanced(id, readings.words[i] - before);
  }
}

// Replaces a chain that ends in a cookie by one that ends in the user frames which the cookie stands for.
void join_deferred_call_chain(const RecordingIndex& index, Sample& sample, std::vector<Word>& joined) {
  const auto chain = sample.call_chain;
  if (chain.size() < 2 || chain[chain.size() - 2] != deferred_context) return;
  joined.assign(chain.begin(), chain.end() - 2);
  if (const auto user = index.deferred_call_chains.find(chain.back().value);
      user != index.deferred_call_chains.end()) {
    joined.push_back({user_context});
    joined.insert(joined.end(), user->second.begin(), user->second.end());
  }
  sample.call_chain = joined;
}

}  // namespace

Tally decode_samples(const RecordingIndex& index, const SamplePiece& piece, SampleConsumer& consumer) {
  Tally tally;
  SampleParser parser(index, piece, tally);
  SpaceFinder spaces(index.history);
  AddressSpace guest_space(index.history.forest(), MappingForest::empty, MappingForest::empty);
  CounterValues counters = piece.counters;
  std::vector<Word> joined_chain;
  const bool has_times = index.table.has_times();
  while (Sample* sample = parser.next()) {
    const Moment moment = !has_times ? parser.position() : sample->time != 0 ? sample->time : last_moment;
    sample->space = sample->mode >= CpuMode::GuestKernel ? &guest_space : spaces.find(sample->pid, moment);
    if (sample->pid == unknown_id) ++tally[Loss::UnknownThreadSamples];
    join_deferred_call_chain(index, *sample, joined_chain);
    if (parser.readings().words.empty()) {
      consumer.consume(*sample);
      continue;
    }
    Sample member = *sample;
    advance_counters(parser, sample->tid, counters, [&](u64 id, u64 period) {
      member.event = index.table.event_with_id(id).value_or(sample->event);
      member.period = period;
      consumer.consume(member);
      member.is_repeat = true;
    });
  }
  return tally;
}

void note_counter_values(RecordingIndex& index) {
  const auto reads = [](const Event& event) { return (event.sample_type & PERF_SAMPLE_READ) != 0; };
  if (std::ranges::none_of(index.table.events(), reads)) return;
  CounterValues counters;
  Tally counted_when_visited;
  for (SamplePiece& piece : index.sample_pieces) {
    piece.counters = counters;
    SampleParser parser(index, piece, counted_when_visited);
    while (const Sample* sample = parser.next()) {
      advance_counters(parser, sample->tid, counters, [](u64, u64) {});
    }
  }
}

}  // namespace temper::recording
