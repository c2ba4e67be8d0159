#include "recording/inventory.h"

#include <algorithm>
#include <numeric>

namespace temper::recording {
namespace {

void add_each(std::vector<u64>& sums, const std::vector<u64>& counts) {
  std::ranges::transform(sums, counts, sums.begin(), std::plus());
}

struct Counter final : SampleConsumer {
  explicit Counter(const Recording& recording) {
    counts.samples_by_event.resize(recording.events().size());
    counts.samples_by_file.resize(recording.files().size());
  }

  void consume(const Sample& sample) override {
    ++counts.samples_by_event[sample.event];
    if (sample.is_repeat) return;
    const FileId file = sample.location().file;
    ++(file == no_file ? counts.unmapped_samples : counts.samples_by_file[file]);
    counts.branch_entries += sample.branches.size();
    if (sample.spe != nullptr) {
      counts.wrong_path_samples += sample.spe->on_wrong_path();
      counts.samples_with_previous_target += sample.spe->has(SpeField::PreviousTarget);
    }
    if (sample.time != 0) first_time = std::min(first_time, sample.time);
    last_time = std::max(last_time, sample.time);
  }

  void add(const Counter& other) {
    add_each(counts.samples_by_event, other.counts.samples_by_event);
    add_each(counts.samples_by_file, other.counts.samples_by_file);
    counts.unmapped_samples += other.counts.unmapped_samples;
    counts.wrong_path_samples += other.counts.wrong_path_samples;
    counts.samples_with_previous_target += other.counts.samples_with_previous_target;
    counts.branch_entries += other.counts.branch_entries;
    first_time = std::min(first_time, other.first_time);
    last_time = std::max(last_time, other.last_time);
  }

  Inventory counts;
  u64 first_time = ~u64{0};
  u64 last_time = 0;
};

}  // namespace

std::vector<FileId> Inventory::files_by_samples() const {
  std::vector<FileId> files(samples_by_file.size());
  std::iota(files.begin(), files.end(), 0);
  std::ranges::stable_sort(files, std::greater(), [this](FileId file) { return samples_by_file[file]; });
  return files;
}

Inventory take_inventory(const Recording& recording) {
  const auto visited = visit_samples<Counter>(recording, recording);
  Counter total(recording);
  for (const auto& counter : visited.consumers) total.add(*counter);
  total.counts.tally = visited.tally;
  total.counts.duration = total.last_time - std::min(total.first_time, total.last_time);
  return std::move(total.counts);
}

}  // namespace temper::recording
