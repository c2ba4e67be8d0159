#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <set>

#include "base/terminal.h"
#include "recording/index.h"
#include "report/inspect_view.h"

namespace temper::report {
namespace {

using namespace recording;

void print_fact(std::string_view label, std::string_view text) {
  if (!text.empty()) fmt::print("  {:<12}  {}\n", label, printable(text));
}

void print_count(u64 count, std::string_view text) { fmt::print("  {:>12}  {}\n", count, printable(text)); }

void print_summary(const Recording& recording, const Inventory& inventory) {
  const RecordingIndex& index = recording.index();
  fmt::print("{}\n", printable(recording.path()));
  print_fact("Form",
             fmt::format("{}, {} bytes{}{}", index.form, index.size, index.is_compressed ? ", zstd" : "",
                         index.is_cut_short ? ", cut short" : ""));
  print_fact("Trace", index.trace.name());
  print_fact("Samples", fmt::format("{} sample records, {} SPE records", inventory.tally.sample_records,
                                    inventory.tally.spe_records));
  if (inventory.duration != 0) print_fact("Duration", fmt::format("{:.3f} s", inventory.duration / 1e9));
  if (inventory.branch_entries != 0) {
    print_fact("Branches", fmt::format("{} stack entries", inventory.branch_entries));
  }
  if (inventory.tally.spe_records != 0) {
    print_fact("SPE", fmt::format("{} with the previous branch target, {} on a wrong path",
                                  inventory.samples_with_previous_target, inventory.wrong_path_samples));
  }
}

void print_machine(const Machine& machine) {
  print_fact("Host", machine.hostname);
  print_fact("Architecture", machine.architecture);
  print_fact("Kernel", machine.kernel_release);
  print_fact("CPU", machine.cpu_description.empty() ? machine.cpu_id : machine.cpu_description);
  print_fact("Cores", absl::StrJoin(core_names(machine), ", "));
  if (machine.cpus_online != 0) print_fact("CPUs", std::to_string(machine.cpus_online));
  if (machine.memory_bytes != 0) print_fact("Memory", fmt::format("{} MiB", machine.memory_bytes >> 20));
  print_fact("perf", machine.perf_version);
  print_fact("Command", absl::StrJoin(machine.command_line, " "));
}

void print_events(const std::vector<Event>& events, const Inventory& inventory) {
  fmt::print("\nSamples by event\n");
  for (size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[i];
    std::vector<std::string> details = sample_contents(event);
    if (event.sample_period != 0 && !event.is_dummy()) {
      details.insert(details.begin(), event.uses_frequency ? fmt::format("{} a second", event.sample_period)
                                                           : fmt::format("period {}", event.sample_period));
    }
    if (event.leader != i) details.push_back("in the group of " + events[event.leader].name);
    print_count(
        inventory.samples_by_event[i],
        details.empty() ? event.name : fmt::format("{}  ({})", event.name, absl::StrJoin(details, ", ")));
  }
}

void print_files(const std::vector<RecordedFile>& files, const Inventory& inventory) {
  if (files.empty()) return;
  fmt::print("\nSamples by mapped file\n");
  size_t listed = 0;
  for (const FileId id : inventory.files_by_samples()) {
    if (inventory.samples_by_file[id] == 0) break;
    const RecordedFile& file = files[id];
    print_count(inventory.samples_by_file[id],
                file.build_id.empty() ? file.path : file.path + "  " + file.build_id);
    ++listed;
  }
  if (listed < files.size()) {
    print_count(0, fmt::format("{} more, which --json lists", files.size() - listed));
  }
}

void print_records(const RecordingIndex& index) {
  if (index.record_counts.empty()) return;
  fmt::print("\nRecords\n");
  for (const auto& [type, count] : index.record_counts) print_count(count, record_type_name(type));
}

void print_losses(const Inventory& inventory) {
  fmt::print("\nLost, dropped or unattributed\n");
  if (inventory.unmapped_samples != 0) {
    print_count(inventory.unmapped_samples, "samples at addresses in no mapping");
  }
  bool any = inventory.unmapped_samples != 0;
  for (size_t i = 0; i < loss_count; ++i) {
    const Loss loss = static_cast<Loss>(i);
    if (inventory.tally[loss] == 0) continue;
    print_count(inventory.tally[loss], fmt::format("{}; {}", text_of(loss).meaning, text_of(loss).remedy));
    any = true;
  }
  if (!any) fmt::print("  nothing\n");
}

}  // namespace

std::vector<std::string> sample_contents(const Event& event) {
  std::vector<std::string> contents;
  if (event.is_dummy()) return contents;
  if (event.is_spe) return {"SPE records"};
  if (event.has_call_chains()) contents.emplace_back("call chains");
  if (event.has_user_stacks()) contents.emplace_back("user stacks");
  if (event.has_branch_history()) contents.emplace_back("branch stacks");
  if (event.branches_are_call_stack()) contents.emplace_back("LBR call stacks");
  return contents;
}

std::vector<std::string> core_names(const Machine& machine) {
  std::set<std::string> names;
  for (const u64 midr : machine.midr_by_cpu) names.emplace(core_name(midr));
  names.emplace(core_name(machine.common_midr));
  names.erase("");
  return {names.begin(), names.end()};
}

void print_inspection(const Recording& recording, const Inventory& inventory) {
  print_summary(recording, inventory);
  print_machine(recording.machine());
  print_events(recording.events(), inventory);
  print_files(recording.files(), inventory);
  print_records(recording.index());
  print_losses(inventory);
}

}  // namespace temper::report
