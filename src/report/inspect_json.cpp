#include "base/json.h"
#include "recording/index.h"
#include "report/inspect_view.h"

namespace temper::report {
namespace {

using namespace recording;

// What the recording does not say is null.
template <typename T>
Json if_known(const T& value) {
  return value == T{} ? Json() : Json(value);
}

Json machine_json(const Machine& machine) {
  return {{"hostname", if_known(machine.hostname)},
          {"architecture", if_known(machine.architecture)},
          {"kernel", if_known(machine.kernel_release)},
          {"cpu", if_known(machine.cpu_description)},
          {"cpu_id", if_known(machine.cpu_id)},
          {"cores", core_names(machine)},
          {"cpus", if_known(machine.cpus_online)},
          {"memory_bytes", if_known(machine.memory_bytes)},
          {"perf_version", if_known(machine.perf_version)},
          {"command_line", machine.command_line}};
}

Json events_json(const std::vector<Event>& events, const Inventory& inventory) {
  Json list = Json::array();
  for (size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[i];
    list.push_back({{"name", event.name},
                    {"samples", inventory.samples_by_event[i]},
                    {"pmu", if_known(event.pmu)},
                    {"period", if_known(event.uses_frequency ? 0 : event.sample_period)},
                    {"frequency", if_known(event.uses_frequency ? event.sample_period : 0)},
                    {"leader", event.leader},
                    {"contents", sample_contents(event)}});
  }
  return list;
}

Json files_json(const std::vector<RecordedFile>& files, const Inventory& inventory) {
  Json list = Json::array();
  for (const FileId id : inventory.files_by_samples()) {
    list.push_back({{"path", files[id].path},
                    {"build_id", if_known(files[id].build_id)},
                    {"samples", inventory.samples_by_file[id]}});
  }
  return list;
}

Json records_json(const RecordingIndex& index) {
  Json counts = Json::object();
  for (const auto& [type, count] : index.record_counts) counts[record_type_name(type)] = count;
  return counts;
}

Json losses_json(const Inventory& inventory) {
  Json counts = {{"unmapped_samples", inventory.unmapped_samples}};
  for (size_t i = 0; i < loss_count; ++i) {
    counts[std::string(text_of(static_cast<Loss>(i)).key)] = inventory.tally.losses[i];
  }
  return counts;
}

}  // namespace

void print_inspection_json(const Recording& recording, const Inventory& inventory) {
  const RecordingIndex& index = recording.index();
  print_json({{"path", recording.path()},
              {"form", index.form},
              {"bytes", index.size},
              {"compressed", index.is_compressed},
              {"cut_short", index.is_cut_short},
              {"trace", if_known(index.trace.name())},
              {"sample_records", inventory.tally.sample_records},
              {"spe_records", inventory.tally.spe_records},
              {"spe_records_with_previous_target", inventory.samples_with_previous_target},
              {"spe_records_on_wrong_path", inventory.wrong_path_samples},
              {"branch_entries", inventory.branch_entries},
              {"duration_ns", if_known(inventory.duration)},
              {"machine", machine_json(recording.machine())},
              {"events", events_json(recording.events(), inventory)},
              {"files", files_json(recording.files(), inventory)},
              {"records", records_json(index)},
              {"losses", losses_json(inventory)}});
}

}  // namespace temper::report
