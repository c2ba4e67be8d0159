#include "workflow/stand_in.h"

#include <absl/strings/str_join.h>

namespace temper {

namespace fs = std::filesystem;

StandIn::StandIn(Launch command, const std::string& target, const std::string& mirror, bool may_mount)
    : command_(std::move(command)), target_(fs::canonical(target)) {
  if (may_mount && is_permitted({target_, target_})) return;
  build_mirror(mirror);
  point_command_at_mirror();
}

Launch StandIn::launch_with(const std::string& file) const {
  Launch launch = command_;
  if (mounts()) {
    launch.mount = {file, target_};
  } else {
    fs::remove(mirrored_target_);
    fs::create_hard_link(file, mirrored_target_);
  }
  return launch;
}

void StandIn::build_mirror(fs::path mirror) {
  fs::path real = "/";
  for (const fs::path& step : target_.relative_path()) {
    fs::create_directory(mirror);
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(real, unreadable)) {
      const fs::path name = entry.path().filename();
      if (name == step) continue;
      const bool is_alias = real / step == target_ && is_target(entry);
      fs::create_symlink(is_alias ? step : entry.path(), mirror / name);
    }
    real /= step;
    mirror /= step;
  }
  mirrored_target_ = mirror;
}

void StandIn::point_command_at_mirror() {
  if (is_target(command_.program)) {
    command_.program = mirrored_target_;
    return;
  }
  for (size_t i = 1; i < command_.arguments.size(); ++i) {
    std::string& argument = command_.arguments[i];
    const size_t value = is_target(argument) ? 0 : argument.find('=') + 1;  // as in CC=./compiler
    if (is_target(argument.substr(value))) {
      argument.replace(value, argument.npos, mirrored_name_for(argument.substr(value)));
    }
  }
  std::vector<std::string> folders = search_path();
  for (std::string& folder : folders) {
    std::error_code absent;
    if (fs::equivalent(folder, target_.parent_path(), absent)) folder = mirrored_target_.parent_path();
  }
  command_.settings.push_back("PATH=" + absl::StrJoin(folders, ":"));
}

bool StandIn::is_target(const fs::path& path) const {
  std::error_code absent;
  return fs::equivalent(path, target_, absent);
}

// Keeps the name of a link beside the target, since some programs act on the name that they are called by.
std::string StandIn::mirrored_name_for(const fs::path& path) const {
  const bool is_beside_target = is_target(target_.parent_path() / path.filename());
  return is_beside_target ? mirrored_target_.parent_path() / path.filename() : mirrored_target_;
}

}  // namespace temper
