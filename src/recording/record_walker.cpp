#include "recording/record_walker.h"

#include <utility>

#include "base/error.h"
#include "recording/sample_decoder.h"
#include "recording/spool.h"

namespace temper::recording {
namespace {

constexpr size_t header_size = sizeof(perf_event_header);

// The end of the run of whole samples at `position`, or of the first that passes `limit`. Most of a recording
// goes through this loop.
size_t skip_samples(Bytes records, size_t position, size_t limit, u64& count) {
  const size_t last_header = std::min(limit, records.size() - std::min(records.size(), header_size));
  u64 skipped = 0;
  while (position < last_header) {
    const auto header = load<perf_event_header>(&records[position]);
    const bool is_whole = header.size >= header_size && header.size <= records.size() - position;
    if (header.type != PERF_RECORD_SAMPLE || !is_whole) break;
    // Neighbours tend to be of one size.
    __builtin_prefetch(records.data() + position + 16 * header.size);
    position += header.size;
    ++skipped;
  }
  count += skipped;
  return position;
}

}  // namespace

template <typename Parse>
void RecordWalker::tolerantly(const Parse& parse) {
  try {
    parse();
  } catch (const Malformed&) {
    ++index_.tally[Loss::MalformedRecords];
  }
}

void RecordWalker::walk(Bytes records) {
  walk_stream(records);
  if (compressed_pieces_.empty()) return;
  index_.is_compressed = true;
  Decompressor decompressor(index_.path);
  for (const Bytes piece : compressed_pieces_) decompressor.add(piece);
  index_.tally[Loss::UnreadBytes] += decompressor.ignored_bytes();
  compressed_pieces_.clear();
  walk_stream(index_.storage.emplace_back(std::move(decompressor).map()).bytes());
  index_.tally[Loss::MalformedRecords] += std::exchange(compressed_pieces_, {}).size();
}

void RecordWalker::walk_stream(Bytes records) {
  size_t position = 0;
  size_t piece_start = 0;
  u64 samples = 0;
  const auto end_piece = [&](size_t next) {
    if (samples != 0) {
      index_.sample_pieces.push_back(
          {records.subspan(piece_start, position - piece_start), position_ + piece_start});
      index_.record_counts[PERF_RECORD_SAMPLE] += std::exchange(samples, 0);
    }
    position = piece_start = next;
  };
  while (true) {
    if (position - piece_start >= piece_size) end_piece(position);
    position = skip_samples(records, position, piece_start + piece_size, samples);
    if (records.size() - position < header_size) break;
    const auto header = load<perf_event_header>(&records[position]);
    const size_t size = record_size(header);
    if (size < header_size || size > records.size() - position) break;
    const Record record{header.type, header.misc,
                        records.subspan(position + header_size, size - header_size)};
    ++(record.type == PERF_RECORD_SAMPLE ? samples : index_.record_counts[record.type]);
    u64 payload = 0;
    tolerantly([&] { payload = take(record, position_ + position, records.subspan(position + size)); });
    position += size;
    index_.is_cut_short |= payload > records.size() - position;
    if (payload != 0) end_piece(position + std::min(payload, records.size() - position));
  }
  end_piece(position);
  index_.tally[Loss::UnreadBytes] += records.size() - position;
  position_ += records.size();
}

u64 RecordWalker::take(const Record& record, u64 position, Bytes following) {
  Cursor cursor(record.body, "a record");
  switch (record.type) {
    case HeaderAttr: {
      const u32 event = index_.table.add(cursor);
      index_.table.add_ids(event, cursor.take(cursor.remaining()));
      break;
    }
    case HeaderFeature: {
      const u64 id = cursor.read<u64>();
      add_feature(id, cursor.take(cursor.remaining()));
      break;
    }
    case HeaderBuildId:
      read_build_id(record, build_ids_);
      break;
    case HeaderTracingData: {
      // perf puts the data after the record, and simpleperf inside it.
      const u32 size = cursor.read<u32>();
      return cursor.remaining() < size ? size : 0;
    }
    case EventUpdate:
      take_event_update(record);
      break;
    case Compressed:
      compressed_pieces_.push_back(record.body);
      break;
    case Compressed2:
      compressed_pieces_.push_back(cursor.take(cursor.read<u64>()));
      break;
    case AuxtraceInfo:
      index_.trace.read_info(record);
      break;
    case TimeConversion:
      index_.trace.read_timer_scale(record);
      break;
    case Auxtrace:
      return take_trace_chunk(record, following);
    case DeferredCallChain: {
      const u64 cookie = cursor.read<u64>();
      index_.deferred_call_chains[cookie] = cursor.array<Word>(cursor.read<u64>());
      break;
    }
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PERF_RECORD_ITRACE_START:
      // There can be very many, and samples name their own threads.
      if (index_.trace.is_spe()) history_records_.push_back({record, position});
      break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      if (record.misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) ++index_.tally[Loss::IncompleteMaps];
      [[fallthrough]];
    case PERF_RECORD_FORK:
    case PERF_RECORD_COMM:
      history_records_.push_back({record, position});
      break;
    default:
      take_loss(record);
  }
  return 0;
}

u64 RecordWalker::take_trace_chunk(const Record& record, Bytes following) {
  Cursor cursor(record.body, "a trace chunk");
  const u64 size = cursor.read<u64>();
  const u64 offset = cursor.read<u64>();
  cursor.skip(sizeof(u64));
  index_.trace.add_chunk({.bytes = following.first(std::min<u64>(size, following.size())),
                          .offset = offset,
                          .buffer = cursor.read<u32>(),
                          .tid = cursor.read<u32>(),
                          .cpu = cursor.read<u32>()});
  return size;
}

void RecordWalker::take_loss(const Record& record) {
  Cursor cursor(record.body, "a record of loss");
  Tally& tally = index_.tally;
  if (record.type == PERF_RECORD_LOST) tally[Loss::LostRecords] += cursor.seek(sizeof(u64)).read<u64>();
  if (record.type == PERF_RECORD_LOST_SAMPLES) tally[Loss::LostSamples] += cursor.read<u64>();
  if (record.type == PERF_RECORD_THROTTLE) ++tally[Loss::Throttles];
  if (record.type == AuxtraceError) ++tally[Loss::TraceErrors];
  if (record.type != PERF_RECORD_AUX) return;
  const u64 offset = cursor.read<u64>();
  const u64 size = cursor.read<u64>();
  const u64 flags = cursor.read<u64>();
  if (flags & PERF_AUX_FLAG_TRUNCATED) ++tally[Loss::TraceTruncations];
  if (flags & PERF_AUX_FLAG_COLLISION) ++tally[Loss::TraceCollisions];
  if (flags & PERF_AUX_FLAG_PARTIAL) {
    ++tally[Loss::TraceGaps];
    index_.trace.add_gap(index_.table.trailer_of(record), offset + size);
  }
}

void RecordWalker::take_event_update(const Record& record) {
  constexpr u64 new_name = 2;
  Cursor cursor(record.body, "an event update");
  if (cursor.read<u64>() != new_name) return;
  const std::optional<u32> event = index_.table.event_with_id(cursor.read<u64>());
  if (event) index_.table.events()[*event].name = cursor.c_string();
}

void RecordWalker::build_history() {
  const bool has_times = index_.table.has_times();
  std::vector<Timed> in_order;
  for (Timed timed : history_records_) {
    tolerantly([&] {
      timed.trailer = index_.table.trailer_of(timed.record);
      if (has_times) timed.moment = timed.trailer.time > last_moment ? 0 : timed.trailer.time;
      in_order.push_back(timed);
    });
  }
  std::ranges::stable_sort(in_order, {}, &Timed::moment);
  for (const Timed& timed : in_order) {
    tolerantly([&] { index_.history.apply(timed.record, timed.trailer, timed.moment, build_ids_); });
  }
}

void RecordWalker::finish() {
  for (const auto& feature : features_) {
    tolerantly(
        [&] { read_feature(feature.first, feature.second, index_.machine, index_.table, build_ids_); });
  }
  build_history();
  note_counter_values(index_);
  index_.trace.describe(index_.machine, index_.table.events());
}

}  // namespace temper::recording
