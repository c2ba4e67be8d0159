#pragma once

#include <filesystem>
#include <string>

#include "collect/process.h"

namespace temper {

// Makes a command run another file in place of `target`, which is not touched. Every such file appears at the
// same path and gets the same arguments, so a program that looks at its own location cannot tell them apart.
//
// A private bind mount puts the file at the target's own path. Without one, the file goes into a mirror of
// the target's folders, made of symbolic links so that $ORIGIN/../lib still leads somewhere, and the
// command's program, arguments and PATH are pointed at the mirror.
class StandIn {
 public:
  // `mirror` is a path at which a folder may be made, on the file system of the files to be run.
  StandIn(Launch command, const std::string& target, const std::string& mirror, bool may_mount);

  bool mounts() const { return mirrored_target_.empty(); }
  Launch launch_with(const std::string& file) const;

 private:
  void build_mirror(std::filesystem::path mirror);
  void point_command_at_mirror();
  bool is_target(const std::filesystem::path& path) const;
  std::string mirrored_name_for(const std::filesystem::path& path) const;

  Launch command_;
  std::filesystem::path target_;
  std::filesystem::path mirrored_target_;
};

}  // namespace temper
