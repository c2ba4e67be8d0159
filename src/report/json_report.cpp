#include "report/json_report.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/json.h"
#include "report/labels.h"

namespace temper::report {
namespace {

using analysis::EventProfile;
using analysis::Row;
using analysis::SpeFigures;
using analysis::Timed;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json to_json(const Timed& timed) {
  return {{"samples", timed.samples}, {"latency", timed.timed_samples != 0 ? Json(timed.latency) : Json()}};
}

Json to_json(const SpeFigures& figures) {
  Json json = to_json(figures.all);
  json["issue_latency"] = figures.issue_latency;
  json["translation_latency"] = figures.translation_latency;
  for (size_t i = 0; i < analysis::operation_class_count; ++i) {
    json["operations"][name_of(static_cast<analysis::OperationClass>(i))] = to_json(figures.by_class[i]);
  }
  Json& levels = json["loads_by_level"] = Json::object();
  for (size_t i = 0; i < recording::memory_level_count; ++i) {
    const Timed& loads = figures.loads_by_level[i];
    if (loads.samples != 0) levels[name_of(static_cast<recording::MemoryLevel>(i))] = to_json(loads);
  }
  json.update({{"not_retired", figures.not_retired},
               {"mispredicted", figures.mispredicted},
               {"l1_accesses", figures.l1_accesses},
               {"l1_misses", figures.l1_misses},
               {"last_level_accesses", figures.last_level_accesses},
               {"last_level_misses", figures.last_level_misses},
               {"tlb_accesses", figures.tlb_accesses},
               {"tlb_walks", figures.tlb_walks.samples},
               {"sve", figures.sve},
               {"sve_memory", figures.sve_memory},
               {"sve_floating_point", figures.sve_floating_point},
               {"sve_predicated", figures.sve_predicated},
               {"sve_gather_scatter", figures.sve_gather_scatter},
               {"sve_partial_predicate", figures.sve_partial_predicate},
               {"sve_empty_predicate", figures.sve_empty_predicate},
               {"sme", figures.sme}});
  return json;
}

Json to_json(const analysis::SpeProfile& spe) {
  Json json = to_json(spe.whole);
  for (size_t i = 0; i < analysis::operation_class_count; ++i) {
    Json& operation = json["operations"][name_of(static_cast<analysis::OperationClass>(i))];
    for (const unsigned level : {50, 90, 99, 100}) {
      const std::optional<u32> cycles = spe.latencies[i].percentile(level);
      operation["latency_p" + std::to_string(level)] = cycles ? Json(*cycles) : Json();
    }
  }
  Json& lengths = json["vector_lengths"] = Json::array();
  for (const auto& [size, samples] : spe.vector_lengths) {
    lengths.push_back({{size.is_more ? "more_than_bits" : "up_to_bits", size.bits}, {"samples", samples}});
  }
  return json;
}

Json to_json(const EventProfile& profile) {
  Json json = {{"name", profile.event.name},
               {"provenance", "sampled"},
               {"samples", profile.cost.samples},
               {"period", profile.cost.period},
               {"period_unit", profile.event.is_clock() ? "nanoseconds" : "events"},
               {"call_stacks", name_of(profile.stack_source)}};
  if (profile.has_stacks()) json["stacks_cut_short"] = profile.stacks_cut_short;
  if (profile.spe) json["spe"] = to_json(*profile.spe);
  return json;
}

Json to_json(const symbolize::Module& module) {
  const auto status = std::array{"found", "unchecked", "other_build", "missing", "not_a_file"};
  Json json = {{"path", or_null(module.path)},
               {"build_id", or_null(module.build_id)},
               {"status", status[static_cast<size_t>(module.status)]},
               {"found_path", or_null(module.found_path)},
               {"debug_path", or_null(module.debug_path)}};
  if (module.status == symbolize::FileStatus::OtherBuild) {
    json["found_build_id"] = or_null(module.found_build_id);
  }
  return json;
}

// Each table is one flat array for all events, whose rows name their event.
class JsonWriter {
 public:
  JsonWriter(const analysis::Analysis& analysis, size_t rows)
      : analysis_(analysis), code_(analysis.code), rows_(rows), names_(code_.functions.size()) {
    parallel_for(names_.size(), [&](size_t i) { names_[i] = function_name(code_.functions[i]); });
  }

  Json document() const {
    const recording::Machine& machine = analysis_.machine;
    Json json = {{"recording", analysis_.recording},
                 {"machine",
                  {{"hostname", or_null(machine.hostname)},
                   {"architecture", or_null(machine.architecture)},
                   {"cpu", or_null(machine.cpu_description)},
                   {"kernel_release", or_null(machine.kernel_release)}}},
                 {"warnings", analysis_.warnings}};
    for (const char* table : {"events", "processes", "files", "functions", "inlined_functions", "calls",
                              "source_files", "lines"}) {
      json[table] = Json::array();
    }
    for (const EventProfile& profile : analysis_.events) add_event(profile, json);
    return json;
  }

 private:
  template <typename T>
  std::span<const T> top(const std::vector<T>& rows) const {
    return std::span(rows).first(std::min(rows.size(), rows_));
  }

  Json file_of(u32 function) const { return or_null(code_.modules[code_.functions[function].module].path); }

  Json function_json(u32 index) const {
    const symbolize::Function& function = code_.functions[index];
    Json json = {{"name", names_[index]}, {"symbol", or_null(function.symbol)}, {"file", file_of(index)}};
    if (!function.inlined) {
      json["address"] = function.symbol.empty() ? Json() : Json(fmt::format("{:#x}", function.address));
    }
    return json;
  }

  Json line_json(u32 index) const {
    const symbolize::SourceLine& line = code_.lines[index];
    return {{"path", or_null(code_.source_files[line.file])},
            {"line", line.number != 0 ? Json(line.number) : Json()},
            {"function", index != 0 ? Json(names_[analysis_.function_of_line[index]]) : Json()}};
  }

  template <typename Describe>
  void add_rows(const EventProfile& profile, const std::vector<Row>& rows, const Describe& describe,
                Json& table, std::span<const analysis::SpeRow> spe_rows = {}) const {
    absl::flat_hash_map<u32, const SpeFigures*> spe;
    for (const analysis::SpeRow& row : spe_rows) spe[row.index] = &row.figures;
    for (const Row& row : top(rows)) {
      Json& json = table.emplace_back(describe(row.index));
      json["event"] = profile.event.name;
      json["self_samples"] = row.self.samples;
      json["total_samples"] = row.total.samples;
      json["self_period"] = row.self.period;
      json["total_period"] = row.total.period;
      if (const auto figures = spe.find(row.index); figures != spe.end())
        json["spe"] = to_json(*figures->second);
    }
  }

  void add_event(const EventProfile& profile, Json& json) const {
    using SpeRows = std::span<const analysis::SpeRow>;
    const auto function = [&](u32 index) { return function_json(index); };
    json["events"].push_back(to_json(profile));
    add_rows(
        profile, profile.modules, [&](u32 index) { return to_json(code_.modules[index]); }, json["files"]);
    add_rows(profile, profile.functions, function, json["functions"],
             profile.spe ? profile.spe->functions : SpeRows());
    add_rows(profile, profile.inlined_functions, function, json["inlined_functions"]);
    add_rows(
        profile, profile.source_files,
        [&](u32 index) {
          return Json{{"path", or_null(code_.source_files[index])}};
        },
        json["source_files"]);
    add_rows(
        profile, profile.lines, [&](u32 index) { return line_json(index); }, json["lines"],
        profile.spe ? profile.spe->lines : SpeRows());
    for (const analysis::Process& process : top(profile.processes)) {
      json["processes"].push_back({{"pid", process.pid != recording::unknown_id ? Json(process.pid) : Json()},
                                   {"name", or_null(process.name)},
                                   {"event", profile.event.name},
                                   {"samples", process.cost.samples},
                                   {"period", process.cost.period}});
    }
    for (const analysis::Call& call : top(profile.calls)) {
      json["calls"].push_back({{"caller", names_[call.caller]},
                               {"caller_file", file_of(call.caller)},
                               {"callee", names_[call.callee]},
                               {"callee_file", file_of(call.callee)},
                               {"event", profile.event.name},
                               {"samples", call.cost.samples},
                               {"period", call.cost.period}});
    }
  }

  const analysis::Analysis& analysis_;
  const symbolize::CodeMap& code_;
  size_t rows_;
  std::vector<std::string> names_;  // of the functions
};

}  // namespace

void print_json_report(const analysis::Analysis& analysis, size_t rows) {
  print_json(JsonWriter(analysis, rows).document());
}

}  // namespace temper::report
