#include "profile/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/terminal.h"
#include "profile/counts_file.h"
#include "profile/fdata.h"
#include "profile/from_recording.h"
#include "recording/recording.h"

namespace temper {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> counts_files_in(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> paths;
  const fs::directory_iterator entries(folder, error);
  if (error) throw Error(folder, "cannot list it: " + error.message(), "check its permissions");
  for (const fs::path& entry : entries) {
    if (fs::is_regular_file(entry, error) && is_counts_file(MappedFile(entry).bytes())) {
      paths.push_back(entry);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

class Loader {
 public:
  Loader(const Program& program, std::span<const u64> pids) : program_(program), pids_(pids) {}

  Profile load(const std::string& path) {
    Profile profile = load_any(path);
    const u64 total = add_counts(profile.total(), profile.unmatched);
    if (total == 0) {
      throw Error(path, "the profile is empty", "run the program on a real workload to fill it");
    }
    check_match(program_, path, profile.unmatched, total);
    return profile;
  }

 private:
  Profile load_any(const std::string& path) {
    if (is_recording(path)) return read_recording(program_, path, pids_);
    if (!pids_.empty()) {
      throw Error(path, "it does not tell processes apart", "use --pid only with recordings");
    }
    std::error_code absent;
    return fs::is_directory(path, absent) ? load_folder(path) : load_file(MappedFile(path));
  }

  Profile load_file(const MappedFile& file) {
    if (!is_counts_file(file.bytes())) return read_fdata(file, names());
    if (!is_for_program(file)) {
      throw Error(file.path(), "these counts are not for " + program_.elf().path(),
                  "name the original of the file that was instrumented, or instrument this one");
    }
    return read_counts_file(file);
  }

  // Several instrumented programs can share a folder.
  Profile load_folder(const std::string& path) {
    std::optional<Profile> sum;
    for (const std::string& entry : counts_files_in(path)) {
      const MappedFile file(entry);
      if (!is_for_program(file)) continue;
      (sum ? *sum : sum.emplace()).add(read_counts_file(file));
    }
    if (!sum) {
      throw Error(path, "it holds no counts for " + program_.elf().path(),
                  "run the instrumented program first");
    }
    return std::move(*sum);
  }

  bool is_for_program(const MappedFile& counts) {
    if (!code_hash_) code_hash_ = program_.code_hash();
    return counted_code_hash(counts) == *code_hash_;
  }

  const BoltNames& names() { return names_ ? *names_ : names_.emplace(program_); }

  const Program& program_;
  std::span<const u64> pids_;
  std::optional<u64> code_hash_;
  std::optional<BoltNames> names_;
};

}  // namespace

Profile load_profiles(const Program& program, std::span<const std::string> paths, std::span<const u64> pids) {
  Loader loader(program, pids);
  Profile sum = loader.load(paths.front());
  for (const std::string& path : paths.subspan(1)) sum.add(loader.load(path));
  if (!sum.transfers.empty() && !sum.samples.empty()) {
    warn(describe_profiles(paths) +
         ": samples without branches are left out, since the others have branch counts");
    sum.samples.clear();
  }
  return sum;
}

std::vector<std::string> files_of_profiles(std::span<const std::string> paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::ranges::move(recording::files_of_recording(path), std::back_inserter(files));
    std::error_code not_a_folder;
    if (fs::is_directory(path, not_a_folder)) {
      std::ranges::move(counts_files_in(path), std::back_inserter(files));
    }
  }
  return files;
}

std::string describe_profiles(std::span<const std::string> paths) {
  return paths.size() == 1 ? paths[0] : fmt::format("{} and {} more", paths[0], paths.size() - 1);
}

}  // namespace temper
