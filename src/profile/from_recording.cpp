#include "profile/from_recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/terminal.h"
#include "profile/attribution.h"

namespace temper {
namespace {

using recording::Recording;

void take_samples(const Program& program, const RecordedCounts& counts, Profile& profile) {
  // The rest are in PLT stubs and padding.
  std::ranges::copy_if(counts.samples, std::back_inserter(profile.samples), [&](const AddressCount& sample) {
    return program.functions().containing(sample.address) != no_id;
  });
  profile.sampled_events.insert(counts.sampled_events.begin(), counts.sampled_events.end());
}

// Branches can be checked against the code. Bare addresses cannot, so the guess would never be found out.
void check_guess(const Recording& recording, const RecordedBinary& binary, const Program& program,
                 const Profile& profile) {
  if (binary.has_same_build_id) return;
  if (binary.guessed_path.empty()) {
    if (!profile.transfers.empty() || !recording.may_be_another_build(program.elf().path())) return;
    return warn(
        fmt::format("{}: it has no build id to check, and is from another machine or older than {}, so "
                    "its samples may be for another build; if the file has changed, record again",
                    recording.path(), program.elf().path()));
  }
  const std::string cause = fmt::format("no process in it maps {}, but the code of {} has the same extent",
                                        program.elf().path(), binary.guessed_path);
  if (profile.transfers.empty() || profile.unmatched > profile.total() / 100) {
    throw Error(recording.path(), cause, "if they are the same file, give the binary that name again");
  }
  warn(fmt::format("{}: {} and the same branches, so it is taken to be that file", recording.path(), cause));
}

}  // namespace

bool is_recording(const std::string& path) {
  std::error_code absent;
  if (std::filesystem::is_directory(path, absent)) return recording::is_perf_data_folder(path);
  return path == "-" || recording::is_perf_data(MappedFile(path).bytes());
}

Profile read_recording(const Program& program, const std::string& path, std::span<const u64> pids) {
  const Recording recording(path);
  recording.refuse_foreign_trace();
  const RecordedBinary binary = find_recorded_binary(recording, program.elf());
  const RecordedCounts counts = count_by_address(recording, binary, program.elf(), pids);
  for (const std::string& warning : recording.warnings(counts.tally)) warn(warning);

  Profile profile = attribute_branches(program, counts);
  take_samples(program, counts, profile);
  profile.unmatched += counts.unmatched;
  profile.is_sampled = true;
  profile.sort_and_merge();
  if (profile.total() == 0 && profile.unmatched == 0) {
    throw Error(recording.path(),
                fmt::format("it has no sample in {}{}", program.elf().path(),
                            pids.empty() ? "" : " from the chosen processes"),
                pids.empty() ? "record a longer run" : "check --pid");
  }
  check_guess(recording, binary, program, profile);
  return profile;
}

}  // namespace temper
