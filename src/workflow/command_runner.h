#pragma once

#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "base/temporary_folder.h"
#include "collect/process.h"
#include "collect/replayed_input.h"
#include "workflow/stand_in.h"

namespace temper {

struct Run {
  Ending ending;
  MappedFile out;
  MappedFile err;
  bool skipped_target;  // the command is known not to have opened or run it
};

// Shows the last lines of what `run` wrote to standard error.
void show_error_tail(const Run& run);

// Runs one command again and again under the same conditions, each time with some file as its target.
class CommandRunner {
 public:
  // The files to be run must be in `folder`.
  CommandRunner(const Launch& command, const std::string& target, const TemporaryFolder& folder,
                bool may_mount);

  bool mounts() const { return stand_in_.mounts(); }
  Run run(const std::string& file, bool hindered = false);

 private:
  FileDescriptor new_capture() const;
  bool take_open_events() const;

  ReplayedInput input_;
  StandIn stand_in_;
  std::string capture_path_;
  FileDescriptor watcher_;
};

}  // namespace temper
