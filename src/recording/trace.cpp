#include "recording/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "recording/spe_decoder.h"

namespace temper::recording {
namespace {

constexpr u32 spe_type = 4;
constexpr u64 most_cpus = 1 << 16;

// Cuts the stream of one buffer into pieces.
class PieceCutter {
 public:
  PieceCutter(std::vector<SpePiece>& pieces, size_t piece_size) : pieces_(pieces), piece_size_(piece_size) {}

  void end_piece() { size_ = 0; }

  void add(const TraceChunk& chunk, Bytes bytes) {
    for (size_t position = piece_size_ - std::min(size_, piece_size_); position < bytes.size();) {
      const std::optional<size_t> end = spe_record_end_near(bytes, position);
      position += piece_size_;
      if (!end) continue;
      append(chunk, bytes.first(*end));
      end_piece();
      bytes = bytes.subspan(*end);
      position = piece_size_;
    }
    append(chunk, bytes);
  }

 private:
  void append(const TraceChunk& chunk, Bytes bytes) {
    if (bytes.empty()) return;
    if (size_ == 0) pieces_.push_back({{}, chunk.tid, chunk.cpu});
    pieces_.back().parts.push_back(bytes);
    size_ += bytes.size();
  }

  std::vector<SpePiece>& pieces_;
  size_t piece_size_;
  size_t size_ = 0;
};

// Makes `next` start where `chunk` ends, if the two are parts of one stream. perf pads a chunk to eight
// bytes, and a snapshot can repeat the end of the one before.
bool make_adjacent(TraceChunk& chunk, TraceChunk& next) {
  if (next.offset <= chunk.offset || next.offset - chunk.offset > chunk.bytes.size()) return false;
  if (next.tid != chunk.tid || next.cpu != chunk.cpu) return false;
  const Bytes overlap = chunk.bytes.subspan(next.offset - chunk.offset);
  const bool is_padding =
      overlap.size() < 8 && std::ranges::all_of(overlap, [](u8 byte) { return byte == 0; });
  if (!is_padding && !as_text(next.bytes).starts_with(as_text(overlap))) return false;
  chunk.bytes = chunk.bytes.first(next.offset - chunk.offset);
  return true;
}

void cut_buffer(std::vector<TraceChunk>& chunks, const std::set<u64>& gaps, PieceCutter cutter) {
  for (size_t i = 0; i < chunks.size(); ++i) {
    TraceChunk& chunk = chunks[i];
    const bool continues = i + 1 < chunks.size() && make_adjacent(chunk, chunks[i + 1]);
    size_t done = 0;
    for (auto gap = gaps.upper_bound(chunk.offset); gap != gaps.end(); ++gap) {
      const u64 end = *gap - chunk.offset;
      if (end > chunk.bytes.size()) break;
      cutter.add(chunk, chunk.bytes.subspan(done, end - done));
      cutter.end_piece();
      done = end;
    }
    cutter.add(chunk, chunk.bytes.subspan(done));
    if (!continues) cutter.end_piece();
  }
}

}  // namespace

void Trace::read_info(const Record& record) {
  Cursor cursor(record.body, "the trace's description");
  type_ = cursor.read<u32>();
  if (!is_spe()) return;
  cursor.skip(sizeof(u32));
  const bool is_first_version = cursor.remaining() == 2 * sizeof(u64);
  if (is_first_version) {
    pmu_type_ = cursor.read<u64>();
    return;
  }
  cursor.skip(sizeof(u64));
  const u64 header_words = cursor.read<u64>();
  pmu_type_ = cursor.read<u64>();
  const u64 cpu_count = cursor.read<u64>();
  cursor.array<Word>(header_words - 4);
  for (u64 i = 0; i < cpu_count; ++i) {
    cursor.skip(sizeof(u64));
    const u64 cpu = cursor.read<u64>();
    const auto words = cursor.array<Word>(cursor.read<u64>());
    if (words.size() >= 2 && cpu < most_cpus) cpus_[cpu] = {words[0], words[1]};
  }
}

void Trace::read_timer_scale(const Record& record) {
  Cursor cursor(record.body, "the timer's description");
  TimerScale scale{.shift = cursor.read<u64>(), .multiplier = cursor.read<u64>(), .zero = cursor.read<u64>()};
  if (!cursor.at_end()) {
    const u64 first_tick = cursor.read<u64>();
    const u64 tick_mask = cursor.read<u64>();
    const bool is_valid = cursor.read<u8>() != 0;
    const bool timer_is_short = cursor.read<u8>() != 0;
    if (!is_valid) return;
    if (timer_is_short) scale = {scale.shift, scale.multiplier, scale.zero, first_tick, tick_mask};
  }
  if (scale.multiplier != 0) timer_scale_ = scale;
}

void Trace::add_gap(const Trailer& trailer, u64 offset) {
  gaps_by_cpu_[trailer.cpu].insert(offset);
  gaps_by_tid_[trailer.tid].insert(offset);
}

void Trace::assume_spe() { type_ = spe_type; }

bool Trace::is_spe() const { return type_ == spe_type; }

std::string Trace::name() const {
  static constexpr std::array names{"Intel PT", "Intel BTS",    "CoreSight",
                                    "Arm SPE",  "s390 CPU-MSF", "HiSilicon PTT"};
  if (!type_) return chunks_.empty() ? "" : "undescribed";
  return *type_ - 1 < names.size() ? names[*type_ - 1] : fmt::format("type {}", *type_);
}

void Trace::describe(Machine& machine, std::vector<Event>& events) const {
  if (!is_spe()) return;
  std::set<u64> midrs;
  std::set<u64> pmu_types{pmu_type_};
  for (const auto& [number, cpu] : cpus_) {
    if (number >= machine.midr_by_cpu.size()) machine.midr_by_cpu.resize(number + 1);
    machine.midr_by_cpu[number] = cpu.midr;
    midrs.insert(cpu.midr);
    pmu_types.insert(cpu.pmu_type);
  }
  if (!midrs.empty()) machine.common_midr = midrs.size() == 1 ? *midrs.begin() : 0;
  for (Event& event : events) event.is_spe = pmu_types.contains(event.type);
  if (std::ranges::none_of(events, &Event::is_spe)) {
    events.push_back({.name = "arm_spe",
                      .type = static_cast<u32>(pmu_type_),
                      .leader = static_cast<u32>(events.size()),
                      .is_spe = true});
  }
}

u64 Trace::spe_pmu_type(u32 cpu) const {
  const auto found = cpus_.find(cpu);
  return found == cpus_.end() ? pmu_type_ : found->second.pmu_type;
}

u32 Trace::spe_event(u32 cpu, const std::vector<Event>& events) const {
  auto event = std::ranges::find(events, spe_pmu_type(cpu), &Event::type);
  if (event == events.end()) event = std::ranges::find_if(events, &Event::is_spe);
  return event - events.begin();
}

std::vector<SpePiece> Trace::spe_pieces(size_t piece_size) const {
  if (!is_spe()) return {};
  std::map<u32, std::vector<TraceChunk>> chunks_by_buffer;
  for (const TraceChunk& chunk : chunks_) chunks_by_buffer[chunk.buffer].push_back(chunk);
  std::vector<SpePiece> pieces;
  const std::set<u64> no_gaps;
  for (auto& [buffer, chunks] : chunks_by_buffer) {
    const bool is_per_cpu = chunks[0].cpu != unknown_id;
    const auto& all_gaps = is_per_cpu ? gaps_by_cpu_ : gaps_by_tid_;
    const auto gaps = all_gaps.find(is_per_cpu ? chunks[0].cpu : chunks[0].tid);
    cut_buffer(chunks, gaps == all_gaps.end() ? no_gaps : gaps->second, PieceCutter(pieces, piece_size));
  }
  return pieces;
}

}  // namespace temper::recording
