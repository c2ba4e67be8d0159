#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "recording/metadata.h"
#include "recording/sample.h"
#include "recording/tally.h"

// Opening a recording maps it and walks its record headers once. That collects the few records that must be
// taken in time order (mmap, fork, exec, switch) into a history, and cuts the rest into pieces. Threads then
// decode pieces in any order, and look each sample's address space up in the history by its time.
namespace temper::recording {

struct RecordingIndex;

// Whether a file that starts with these bytes is a perf.data.
bool is_perf_data(Bytes start);
// Whether `path` is a folder as `perf record --threads` or `--kcore` writes it.
bool is_perf_data_folder(const std::string& path);
// The files that opening `path` would read.
std::vector<std::string> files_of_recording(const std::string& path);

class Recording {
 public:
  // `path` is a perf.data in file, pipe or folder form, a raw SPE buffer, or "-" for standard input.
  // A recording that is cut short or damaged opens with what can be read.
  explicit Recording(const std::string& path);
  Recording(Recording&&) noexcept;
  Recording& operator=(Recording&&) noexcept;
  ~Recording();

  // Names the recording in messages.
  const std::string& path() const;
  const Machine& machine() const;
  const std::vector<Event>& events() const;
  const std::vector<RecordedFile>& files() const;
  // The thread's name at `time`, by default its last. Empty if not known.
  std::string_view thread_name(u32 tid, u64 time = ~u64{0}) const;
  // For a file whose build id was not recorded: whether it is on another machine, or has changed since.
  bool may_be_another_build(const std::string& file) const;

  // For a recording of Intel PT, CoreSight or another trace that perf has to decode first.
  std::optional<Error> foreign_trace_error() const;
  void refuse_foreign_trace() const;
  // Sentences for the user on what is missing from the recording, given what visit() returned.
  std::vector<std::string> warnings(const Tally& tally) const;

  // Gives each sample to one of the consumers, each of which is called by one thread at a time.
  Tally visit(std::span<SampleConsumer* const> consumers) const;

  const RecordingIndex& index() const { return *index_; }

 private:
  std::unique_ptr<RecordingIndex> index_;
};

template <typename Consumer>
struct Visited {
  std::vector<std::unique_ptr<Consumer>> consumers;  // at least one; for the caller to merge
  Tally tally;
};

// Makes a Consumer(arguments...) for each thread, and shares the samples out among them.
template <typename Consumer, typename... Arguments>
Visited<Consumer> visit_samples(const Recording& recording, const Arguments&... arguments) {
  Visited<Consumer> visited;
  std::vector<SampleConsumer*> consumers(thread_count());
  for (SampleConsumer*& consumer : consumers) {
    consumer = visited.consumers.emplace_back(std::make_unique<Consumer>(arguments...)).get();
  }
  visited.tally = recording.visit(consumers);
  return visited;
}

}  // namespace temper::recording
