#include "recording/history.h"

#include <absl/strings/escaping.h>

namespace temper::recording {
namespace {

FileKind kind_of(std::string_view name, bool in_kernel) {
  if (in_kernel) return name.starts_with("[kernel") ? FileKind::Kernel : FileKind::KernelModule;
  if (name.starts_with("[vdso")) return FileKind::Vdso;
  for (const std::string_view prefix : {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "["}) {
    if (name.starts_with(prefix)) return FileKind::Anonymous;
  }
  return FileKind::File;
}

std::string_view path_of(std::string_view name) {
  constexpr std::string_view deleted = " (deleted)";
  if (name.starts_with(kernel_name)) return kernel_name;
  if (name.ends_with(deleted)) name.remove_suffix(deleted.size());
  return name;
}

// Reads the fields that MMAP2 has beyond MMAP's, and returns the build id if it is among them.
Bytes read_mmap2_fields(Cursor& cursor, u16 misc) {
  const Bytes identity = cursor.take(24);
  cursor.skip(2 * sizeof(u32));
  if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) return {};
  return identity.subspan(4, std::min<size_t>(identity[0], 20));
}

bool is_guest(u16 misc) {
  const u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
  return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

}  // namespace

void History::apply(const Record& record, const Trailer& trailer, Moment moment, const BuildIds& build_ids) {
  switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      return apply_mmap(record, moment, build_ids);
    case PERF_RECORD_FORK:
      return apply_fork(record, moment);
    case PERF_RECORD_COMM:
      return apply_comm(record, moment);
    default:
      return apply_switch(record, trailer, moment);
  }
}

void History::apply_mmap(const Record& record, Moment moment, const BuildIds& build_ids) {
  if (is_guest(record.misc)) return;
  Cursor cursor(record.body, "an mmap record");
  const auto task = cursor.read<Task>();
  Mapping mapping{.start = cursor.read<u64>(), .size = cursor.read<u64>(), .offset = cursor.read<u64>()};
  const Bytes build_id = record.type == PERF_RECORD_MMAP2 ? read_mmap2_fields(cursor, record.misc) : Bytes();
  const std::string_view name = cursor.c_string();
  mapping.file = add_file(name, build_id, task.pid == unknown_id, build_ids);

  RecordedFile& file = files_[mapping.file];
  if (file.kind == FileKind::File && !(record.misc & PERF_RECORD_MISC_MMAP_DATA)) {
    file.code_start = mapping.offset;
    file.code_end = mapping.offset + mapping.size;
  }
  if (file.kind == FileKind::Kernel) {
    file.anchor_symbol = name.substr(file.path.size());
    file.anchor_address = mapping.offset;
    // Old perf starts the kernel near 0, which would give it every address that is not mapped.
    if (mapping.start < (u64{1} << 31) && mapping.contains(mapping.offset)) {
      mapping.size -= mapping.offset - mapping.start;
      mapping.start = mapping.offset;
    }
  }
  if (file.kind == FileKind::Kernel || file.kind == FileKind::Anonymous) mapping.offset = mapping.start;
  if (file.kind == FileKind::KernelModule || file.kind == FileKind::Vdso) mapping.offset = 0;
  mappings_by_pid_.set(task.pid, moment, forest_.with(mappings_by_pid_.at(task.pid, moment).value, mapping));
  note_task(task, moment);
}

FileId History::add_file(std::string_view name, Bytes build_id, bool in_kernel, const BuildIds& build_ids) {
  std::string path(path_of(name));
  std::string id = absl::BytesToHexString(std::string(as_text(build_id)));
  if (id.empty()) {
    auto listed = build_ids.find(std::string(name));
    if (listed == build_ids.end()) listed = build_ids.find(path);
    if (listed != build_ids.end()) id = listed->second;
  }
  const auto [entry, is_new] = file_by_path_and_id_.try_emplace({path, id}, files_.size());
  if (is_new) files_.push_back({std::move(path), std::move(id), kind_of(name, in_kernel)});
  return entry->second;
}

void History::apply_fork(const Record& record, Moment moment) {
  Cursor cursor(record.body, "a fork record");
  const u32 pid = cursor.read<u32>();
  const u32 parent_pid = cursor.read<u32>();
  const u32 tid = cursor.read<u32>();
  const u32 parent_tid = cursor.read<u32>();
  note_task({pid, tid}, moment);
  // perf invents forks for tasks that were running already, and lists their names and mappings itself.
  if (moment == 0 || (record.misc & PERF_RECORD_MISC_FORK_EXEC)) return;
  name_by_tid_.set(tid, moment, name_by_tid_.at(parent_tid, moment).value);
  if (pid != parent_pid) mappings_by_pid_.set(pid, moment, mappings_by_pid_.at(parent_pid, moment).value);
}

void History::apply_comm(const Record& record, Moment moment) {
  Cursor cursor(record.body, "a comm record");
  const auto task = cursor.read<Task>();
  name_by_tid_.set(task.tid, moment, cursor.c_string());
  note_task(task, moment);
  if (record.misc & PERF_RECORD_MISC_COMM_EXEC) mappings_by_pid_.set(task.pid, moment, MappingForest::empty);
}

void History::apply_switch(const Record& record, const Trailer& trailer, Moment moment) {
  const bool is_out = (record.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  Task running{trailer.pid, trailer.tid};
  if (record.type == PERF_RECORD_ITRACE_START || (record.type == PERF_RECORD_SWITCH_CPU_WIDE && is_out)) {
    running = Cursor(record.body, "a switch record").read<Task>();
  } else if (is_out) {
    return;  // it names only the task that leaves, and nothing is traced until one comes in
  }
  note_task(running, moment);
  if (trailer.cpu != unknown_id) task_by_cpu_.set(trailer.cpu, moment, running);
}

void History::note_task(Task task, Moment moment) {
  const Lasting<Task> known = task_by_tid_.at(task.tid, moment);
  if (task.pid == unknown_id || known.value.pid == task.pid) return;
  // A thread's first mention also tells of the time before it.
  task_by_tid_.set(task.tid, known.value.pid == unknown_id ? 0 : moment, task);
}

void SpaceFinder::move_to(u32 pid, Moment moment) {
  if (!kernel_.holds_at(moment)) kernel_ = history_.mappings_by_pid().at(unknown_id, moment);
  pid_ = pid;
  process_ = history_.mappings_by_pid().at(pid, moment);
  process_.from = std::max(process_.from, kernel_.from);
  process_.until = std::min(process_.until, kernel_.until);
  space_ = AddressSpace(history_.forest(), process_.value, kernel_.value);
}

}  // namespace temper::recording
