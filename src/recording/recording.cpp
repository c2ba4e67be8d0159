#include "recording/recording.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <atomic>
#include <filesystem>

#include "base/error.h"
#include "recording/sample_decoder.h"

namespace temper::recording {
namespace {

// Unmapping pages costs as much as mapping them, and at exit one thread would do it all. They stay cached,
// and come back if they are read again.
void release_pages(Bytes mapped) {
  constexpr uintptr_t largest_page = 64 << 10;
  const size_t skipped = -reinterpret_cast<uintptr_t>(mapped.data()) % largest_page;
  if (mapped.size() < skipped + largest_page) return;
  madvise(const_cast<u8*>(mapped.data()) + skipped, (mapped.size() - skipped) / largest_page * largest_page,
          MADV_DONTNEED);
}

}  // namespace

Recording::Recording(const std::string& path)
    : index_(std::make_unique<RecordingIndex>(index_recording(path))) {}
Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

const std::string& Recording::path() const { return index_->path; }
const Machine& Recording::machine() const { return index_->machine; }
const std::vector<Event>& Recording::events() const { return index_->table.events(); }
const std::vector<RecordedFile>& Recording::files() const { return index_->history.files(); }

std::string_view Recording::thread_name(u32 tid, u64 time) const {
  const bool is_usable = time != 0 && index_->table.has_times();
  return index_->history.name_by_tid().at(tid, is_usable ? time : last_moment).value;
}

bool Recording::may_be_another_build(const std::string& file) const {
  utsname host{};
  uname(&host);
  if (!machine().hostname.empty() && machine().hostname != host.nodename) return true;
  std::error_code unknown;
  const auto recorded_at = std::filesystem::last_write_time(path(), unknown);
  return !unknown && std::filesystem::last_write_time(file, unknown) > recorded_at;
}

std::optional<Error> Recording::foreign_trace_error() const {
  const Trace& trace = index_->trace;
  if (trace.name().empty() || trace.is_spe()) return std::nullopt;
  // Once perf has turned a trace into samples, only its description is left.
  if (trace.chunks().empty() && !index_->sample_pieces.empty()) return std::nullopt;
  return Error(
      path(), fmt::format("holds a hardware trace ({}) that Temper does not decode", trace.name()),
      "turn it into branch stacks with 'perf inject --itrace=i1000il --strip -i RECORDING -o branches.data'");
}

void Recording::refuse_foreign_trace() const {
  if (const auto error = foreign_trace_error()) throw Error(*error);
}

std::vector<std::string> Recording::warnings(const Tally& tally) const {
  std::vector<std::string> sentences;
  if (index_->is_cut_short) {
    sentences.push_back(path() +
                        ": the recording is cut short, so only what it holds was read; "
                        "let perf finish, and copy the whole file");
  }
  for (size_t i = 0; i < loss_count; ++i) {
    // A raw buffer never names threads.
    const Loss loss = static_cast<Loss>(i);
    if (tally[loss] == 0 || (loss == Loss::UnknownThreadSamples && index_->form == "raw")) continue;
    sentences.push_back(
        fmt::format("{}: {} {}; {}", path(), tally[loss], text_of(loss).meaning, text_of(loss).remedy));
  }
  return sentences;
}

Tally Recording::visit(std::span<SampleConsumer* const> consumers) const {
  const std::vector<SamplePiece>& sample_pieces = index_->sample_pieces;
  const std::vector<SpePiece> spe_pieces = index_->trace.spe_pieces(piece_size);
  const size_t piece_count = sample_pieces.size() + spe_pieces.size();
  std::vector<Tally> tallies(std::min(consumers.size(), piece_count));
  std::atomic<size_t> next_piece = 0;
  parallel_for(tallies.size(), [&](size_t worker) {
    SampleConsumer& consumer = *consumers[worker];
    for (size_t i = next_piece++; i < piece_count; i = next_piece++) {
      if (i < sample_pieces.size()) {
        tallies[worker] += decode_samples(*index_, sample_pieces[i], consumer);
        release_pages(sample_pieces[i].records);
      } else {
        const SpePiece& piece = spe_pieces[i - sample_pieces.size()];
        tallies[worker] += decode_spe_samples(*index_, piece, consumer);
        for (const Bytes part : piece.parts) release_pages(part);
      }
    }
  });
  Tally total = index_->tally;
  for (const Tally& tally : tallies) total += tally;
  return total;
}

}  // namespace temper::recording
