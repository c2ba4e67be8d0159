#include "analysis/analysis.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "analysis/sample_counter.h"
#include "analysis/tables.h"
#include "base/error.h"
#include "symbolize/symbolizer.h"

namespace temper::analysis {
namespace {

using symbolize::FileStatus;
using symbolize::Module;

// More files than this with one problem are counted, not named.
constexpr size_t most_files_named = 5;

// The modules for which `has_problem` holds, those with most samples first.
template <typename HasProblem>
std::vector<const Module*> modules_where(const Analysis& analysis, const HasProblem& has_problem) {
  std::vector<u64> samples(analysis.code.modules.size());
  for (const EventProfile& profile : analysis.events) {
    for (const Row& row : profile.modules) samples[row.index] += row.total.samples;
  }
  std::vector<const Module*> found;
  for (const Module& module : analysis.code.modules) {
    if (has_problem(module)) found.push_back(&module);
  }
  const Module* first = analysis.code.modules.data();
  std::ranges::stable_sort(found, std::greater(),
                           [&](const Module* module) { return samples[module - first]; });
  return found;
}

std::string list_of(std::span<const Module* const> modules) {
  const size_t named = std::min(modules.size(), most_files_named);
  const std::string list = absl::StrJoin(
      modules.first(named), ", ", [](std::string* out, const Module* module) { *out += module->path; });
  return named < modules.size() ? fmt::format("{} and {} more", list, modules.size() - named) : list;
}

void warn_of_other_builds(Analysis& analysis) {
  const auto others =
      modules_where(analysis, [](const Module& m) { return m.status == FileStatus::OtherBuild; });
  const std::span<const Module* const> all = others;
  const size_t named = std::min(all.size(), most_files_named);
  for (const Module* module : all.first(named)) {
    analysis.warnings.push_back(
        fmt::format("{}: its build id is {}, but {} was recorded, so it is not used; name the build that ran "
                    "with --binary",
                    module->found_path, module->found_build_id.empty() ? "none" : module->found_build_id,
                    module->build_id));
  }
  if (named == all.size()) return;
  analysis.warnings.push_back(fmt::format(
      "{}: also not the builds that ran, and not used; --json gives their ids", list_of(all.subspan(named))));
}

void warn_of_files(Analysis& analysis) {
  const auto warn = [&](std::string_view problem, const auto& has_problem) {
    const std::vector<const Module*> modules = modules_where(analysis, has_problem);
    if (!modules.empty()) analysis.warnings.push_back(fmt::format("{}: {}", list_of(modules), problem));
  };
  warn_of_other_builds(analysis);
  warn("not found, so there are no function names; use --sysroot, --binary or 'perf archive'",
       [](const Module& m) { return m.status == FileStatus::Missing && !m.is_kernel; });
  warn(
      "no symbols for this kernel; name its vmlinux with --binary, or let the recording machine's "
      "/proc/kallsyms be read (kernel.kptr_restrict)",
      [](const Module& m) { return m.status == FileStatus::Missing && m.is_kernel; });
  warn(
      "the recording has no build id to check, and is from another machine or older than the file, so names "
      "may be wrong; name the right file with --sysroot or --binary",
      [](const Module& m) { return m.status == FileStatus::Unchecked; });
}

void warn_of_short_stacks(Analysis& analysis, symbolize::StackSource source, std::string_view problem) {
  u64 cut_short = 0;
  u64 all = 0;
  for (const EventProfile& profile : analysis.events) {
    if (profile.stack_source != source) continue;
    cut_short += profile.stacks_cut_short;
    all += profile.cost.samples;
  }
  if (cut_short * 10 <= all) return;
  analysis.warnings.push_back(
      fmt::format("{}: {} of {} call stacks {}", analysis.recording, cut_short, all, problem));
}

[[noreturn]] void refuse_empty(const recording::Recording& recording, const recording::Tally& tally) {
  if (tally.sample_records + tally.spe_records == 0) {
    throw Error(recording.path(), "it holds no samples",
                "'temper inspect' shows what it holds and what was lost");
  }
  throw Error(recording.path(), "it holds no samples of the chosen processes",
              "without --pid, the report lists them");
}

}  // namespace

Analysis analyze(const recording::Recording& recording, const AnalysisOptions& options, PhaseTimer& timer) {
  recording.refuse_foreign_trace();
  symbolize::OpenFiles files(recording, options.search_paths);
  CountedSamples counted = count_samples(recording, options.pids, files);
  if (counted.events.empty()) {
    refuse_empty(recording, options.pids.empty() ? recording::Tally{} : counted.tally);
  }
  timer.finished("count");

  Analysis analysis{.recording = recording.path(),
                    .machine = recording.machine(),
                    .code = symbolize::symbolize(files, counted.sites, options.inline_frames),
                    .events = std::move(counted.events),
                    .warnings = recording.warnings(counted.tally)};
  timer.finished("symbolize");

  fill_tables(analysis);
  warn_of_files(analysis);
  warn_of_short_stacks(analysis, symbolize::StackSource::Dwarf,
                       "could not be unwound to the end, so outer functions' totals are too low; supply any "
                       "missing files, or record more stack with --call-graph dwarf,65528");
  warn_of_short_stacks(
      analysis, symbolize::StackSource::FramePointers,
      "lead to no caller, so totals are too low; build with -fno-omit-frame-pointer, or record "
      "with --call-graph dwarf");
  timer.finished("sum");
  return analysis;
}

}  // namespace temper::analysis
