#include "recording/event_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace temper::recording {
namespace {

size_t bytes_of_fields(u64 sample_type, u64 fields) {
  return sizeof(u64) * std::popcount(sample_type & fields);
}

std::optional<size_t> id_offset_in_sample(u64 sample_type) {
  if (sample_type & PERF_SAMPLE_IDENTIFIER) return 0;
  if (!(sample_type & PERF_SAMPLE_ID)) return std::nullopt;
  return bytes_of_fields(sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
}

// The last bytes of a record that hold these of the trailer's fields.
Cursor trailing_fields(const Record& record, u64 sample_type, u64 fields) {
  Cursor cursor(record.body, "a record's sample id");
  return cursor.seek(record.body.size() - bytes_of_fields(sample_type, fields));
}

// For recordings that do not name their events.
std::string default_name(const perf_event_attr& attribute) {
  // clang-format off
  static constexpr std::array hardware{
      "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
      "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
  static constexpr std::array software{
      "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
      "major-faults", "alignment-faults", "emulation-faults", "dummy"};
  // clang-format on
  const u64 config = attribute.config;
  const char* levels = attribute.exclude_kernel ? ":u" : attribute.exclude_user ? ":k" : "";
  if (attribute.type == PERF_TYPE_HARDWARE && (config & PERF_HW_EVENT_MASK) < hardware.size()) {
    return fmt::format("{}{}", hardware[config & PERF_HW_EVENT_MASK], levels);
  }
  if (attribute.type == PERF_TYPE_SOFTWARE && config < software.size()) {
    return fmt::format("{}{}", software[config], levels);
  }
  return fmt::format("type={},config={:#x}{}", attribute.type, config, levels);
}

perf_event_attr read_attribute(Cursor& cursor) {
  Cursor ahead = cursor;
  ahead.skip(offsetof(perf_event_attr, size));
  const Bytes bytes = cursor.take(std::max<u32>(ahead.read<u32>(), PERF_ATTR_SIZE_VER0));
  perf_event_attr attribute{};
  std::memcpy(&attribute, bytes.data(), std::min(bytes.size(), sizeof attribute));
  return attribute;
}

}  // namespace

bool Event::is_clock() const {
  return type == PERF_TYPE_SOFTWARE &&
         (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}
bool Event::is_dummy() const { return type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY; }
bool Event::has_call_chains() const { return (sample_type & PERF_SAMPLE_CALLCHAIN) != 0; }
bool Event::has_user_stacks() const { return (sample_type & PERF_SAMPLE_STACK_USER) != 0; }
bool Event::has_branch_history() const {
  return (sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 && !branches_are_call_stack();
}
bool Event::records_every_branch() const {
  constexpr u64 kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                        PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |
                        PERF_SAMPLE_BRANCH_CALL;
  return (branch_sample_type & PERF_SAMPLE_BRANCH_ANY) != 0 || (branch_sample_type & kinds) == 0;
}
bool Event::branches_are_call_stack() const {
  return (sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 &&
         (branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
}

u32 EventTable::add(Cursor& attribute) {
  const perf_event_attr read = read_attribute(attribute);
  const u32 index = events_.size();
  events_.push_back({.name = default_name(read),
                     .type = read.type,
                     .config = read.config,
                     .sample_period = read.sample_period,
                     .uses_frequency = read.freq != 0,
                     .sample_id_all = read.sample_id_all != 0,
                     .inherit = read.inherit != 0,
                     .sample_type = read.sample_type,
                     .read_format = read.read_format,
                     .branch_sample_type = read.branch_sample_type,
                     .sample_regs_user = read.sample_regs_user,
                     .sample_regs_intr = read.sample_regs_intr,
                     .leader = index});
  // perf keeps the id at one place in the samples of all events.
  if (index > 0) sample_id_offset_ = id_offset_in_sample(events_[0].sample_type);
  return index;
}

void EventTable::add_ids(u32 event, Bytes ids) {
  for (const u64 id : Cursor(ids, "an event's ids").array<Word>(ids.size() / sizeof(u64))) {
    event_by_id_[id] = event;
  }
}

std::optional<u32> EventTable::event_with_id(u64 id) const {
  if (const auto found = event_by_id_.find(id); found != event_by_id_.end()) return found->second;
  if (events_.size() == 1 || (id == 0 && !events_.empty())) return 0;
  return std::nullopt;
}

Trailer EventTable::trailer_of(const Record& record) const {
  constexpr u64 from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  if (events_.empty() || !events_[0].sample_id_all) return {};
  u64 type = events_[0].sample_type;
  if (sample_id_offset_) {
    const u64 fields = type & PERF_SAMPLE_IDENTIFIER ? u64{PERF_SAMPLE_IDENTIFIER} : from_id;
    type = events_[event_with_id(trailing_fields(record, type, fields).read<u64>()).value_or(0)].sample_type;
  }
  Cursor cursor = trailing_fields(record, type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | from_id);
  Trailer trailer;
  if (type & PERF_SAMPLE_TID) {
    trailer.pid = cursor.read<u32>();
    trailer.tid = cursor.read<u32>();
  }
  if (type & PERF_SAMPLE_TIME) trailer.time = cursor.read<u64>();
  cursor.skip(bytes_of_fields(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  if (type & PERF_SAMPLE_CPU) trailer.cpu = cursor.read<u32>();
  return trailer;
}

bool EventTable::has_times() const {
  return std::ranges::any_of(events_, [](const Event& event) {
    return event.sample_id_all && (event.sample_type & PERF_SAMPLE_TIME);
  });
}

}  // namespace temper::recording
