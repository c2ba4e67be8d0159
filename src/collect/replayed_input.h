#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "base/bytes.h"
#include "base/file_descriptor.h"

namespace temper {

// Gives each of several runs the same standard input as ours, in the same form.
//
// A file is rewound to where it stood. A pipe is recorded only as fast as a run takes it, so one that is
// idle, slow or endless holds up only a command that would wait for it anyway. A terminal reads as empty.
class ReplayedInput {
 public:
  // A pipe is recorded in a new file at `recording_path`.
  explicit ReplayedInput(std::string recording_path);

  // Calls `run` with a descriptor that reads the input from its start.
  void replay(absl::FunctionRef<void(int)> run);

 private:
  void replay_pipe(absl::FunctionRef<void(int)> run);
  void feed(int pipe, int stop);
  bool record_more(int stop);

  FileDescriptor source_;
  i64 start_ = 0;
  std::string recording_path_;
  FileDescriptor recording_;
  i64 recorded_ = 0;
  bool source_ended_ = false;
  bool reported_idle_ = false;
};

}  // namespace temper
