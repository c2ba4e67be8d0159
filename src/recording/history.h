#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "recording/features.h"

namespace temper::recording {

// A time; or, in a recording without times, a position among its records.
using Moment = u64;
inline constexpr Moment last_moment = ~Moment{0} - 1;

// A value, and the moments at which it holds.
template <typename T>
struct Lasting {
  T value{};
  Moment from = 0;
  Moment until = 0;

  bool holds_at(Moment moment) const { return moment - from < until - from; }
};

// For each key, a value that changes over time. It is T{} before its first change.
template <typename T>
class Timelines {
 public:
  // In order of time.
  void set(u32 key, Moment moment, const T& value) {
    auto& changes = changes_[key];
    if (!changes.empty() && changes.back().first == moment) changes.pop_back();
    changes.emplace_back(moment, value);
  }

  Lasting<T> at(u32 key, Moment moment) const {
    Lasting<T> result{T{}, 0, ~Moment{0}};
    const auto found = changes_.find(key);
    if (found == changes_.end()) return result;
    const auto& changes = found->second;
    const auto next = std::ranges::upper_bound(changes, moment, {}, &Change::first);
    if (next != changes.end()) result.until = next->first;
    if (next != changes.begin()) std::tie(result.from, result.value) = next[-1];
    return result;
  }

 private:
  using Change = std::pair<Moment, T>;
  absl::flat_hash_map<u32, std::vector<Change>> changes_;
};

struct Task {
  u32 pid = unknown_id;
  u32 tid = unknown_id;
};

// What mmap, fork, comm and switch records say, for any moment.
class History {
 public:
  // In order of time. The record's bytes must outlive this.
  void apply(const Record& record, const Trailer& trailer, Moment moment, const BuildIds& build_ids);

  const std::vector<RecordedFile>& files() const { return files_; }
  const MappingForest& forest() const { return forest_; }
  // The kernel's are under unknown_id.
  const Timelines<MappingForest::Root>& mappings_by_pid() const { return mappings_by_pid_; }
  const Timelines<Task>& task_by_tid() const { return task_by_tid_; }
  const Timelines<Task>& task_by_cpu() const { return task_by_cpu_; }
  const Timelines<std::string_view>& name_by_tid() const { return name_by_tid_; }

 private:
  void apply_mmap(const Record& record, Moment moment, const BuildIds& build_ids);
  void apply_fork(const Record& record, Moment moment);
  void apply_comm(const Record& record, Moment moment);
  void apply_switch(const Record& record, const Trailer& trailer, Moment moment);
  void note_task(Task task, Moment moment);
  FileId add_file(std::string_view name, Bytes build_id, bool in_kernel, const BuildIds& build_ids);

  std::vector<RecordedFile> files_;
  absl::flat_hash_map<std::pair<std::string, std::string>, FileId> file_by_path_and_id_;
  MappingForest forest_;
  Timelines<MappingForest::Root> mappings_by_pid_;
  Timelines<Task> task_by_tid_;
  Timelines<Task> task_by_cpu_;
  Timelines<std::string_view> name_by_tid_;
};

// Finds the address spaces of one thread's samples, which mostly have the same one as the sample before.
class SpaceFinder {
 public:
  explicit SpaceFinder(const History& history)
      : history_(history), space_(history.forest(), MappingForest::empty, MappingForest::empty) {}

  AddressSpace* find(u32 pid, Moment moment) {
    if (pid != pid_ || !process_.holds_at(moment)) move_to(pid, moment);
    return &space_;
  }

 private:
  void move_to(u32 pid, Moment moment);

  const History& history_;
  AddressSpace space_;
  u32 pid_ = unknown_id;
  Lasting<MappingForest::Root> process_;
  Lasting<MappingForest::Root> kernel_;
};

}  // namespace temper::recording
