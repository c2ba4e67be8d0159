#include "workflow/command_runner.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/inotify.h>

#include "base/error.h"
#include "base/terminal.h"

namespace temper {
namespace {

// The shell's <(...) gives a pipe that only the first run would find full.
void refuse_one_time_input(const std::string& argument) {
  constexpr std::string_view prefix = "/dev/fd/";
  const size_t start = argument.find(prefix);
  if (start == std::string::npos) return;
  const long descriptor = std::strtol(argument.c_str() + start + prefix.size(), nullptr, 10);
  std::error_code absent;
  if (descriptor > STDERR_FILENO && std::filesystem::is_fifo(argument.substr(start), absent) &&
      (fcntl(static_cast<int>(descriptor), F_GETFL) & O_ACCMODE) == O_RDONLY) {
    throw Error(argument, "this pipe can be read only once, and the command has to run several times",
                "save it to a file, or pass it as standard input");
  }
}

}  // namespace

void show_error_tail(const Run& run) {
  constexpr size_t most_bytes = 2000;
  constexpr size_t most_lines = 10;
  const Bytes all = run.err.bytes();
  const std::string tail(as_text(all.last(std::min(all.size(), most_bytes))));
  const std::vector<std::string> lines =
      absl::StrSplit(tail, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  if (!lines.empty()) progress("the command's standard error ended with:");
  for (size_t i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
    progress("  | " + lines[i]);
  }
}

CommandRunner::CommandRunner(const Launch& command, const std::string& target, const TemporaryFolder& folder,
                             bool may_mount)
    : input_(folder / "input"),
      stand_in_(command, target, folder / "mirror", may_mount),
      capture_path_(folder / "output") {
  for (const std::string& argument : command.arguments) refuse_one_time_input(argument);
  if (!std::filesystem::equivalent(command.program, target)) {
    watcher_ = FileDescriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  }
}

// Output goes to a file, in timed runs too. A pipe would charge the command for our reading, and some
// programs skip their work when they find /dev/null.
FileDescriptor CommandRunner::new_capture() const {
  FileDescriptor file(open(capture_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.is_open()) throw errno_error(capture_path_, "create it", temporary_folder_remedy);
  unlink(capture_path_.c_str());
  return file;
}

bool CommandRunner::take_open_events() const {
  bool any = false;
  for (inotify_event event{}; read(watcher_.get(), &event, sizeof event) > 0;)
    any |= (event.mask & IN_OPEN) != 0;
  return any;
}

Run CommandRunner::run(const std::string& file, bool hindered) {
  FileDescriptor out = new_capture();
  FileDescriptor err = new_capture();
  Launch launch = stand_in_.launch_with(file);
  launch.hindered = hindered;
  const bool is_watched = inotify_add_watch(watcher_.get(), file.c_str(), IN_OPEN | IN_ONESHOT) >= 0;
  Ending ending{};
  input_.replay([&](int input) {
    launch.streams = {input, out.get(), err.get()};
    ending = run_process(launch);
  });
  return {ending, MappedFile(capture_path_, std::move(out)), MappedFile(capture_path_, std::move(err)),
          is_watched && !take_open_events()};
}

}  // namespace temper
