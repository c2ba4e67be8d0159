#include "collect/replayed_input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <future>

#include "base/error.h"
#include "base/temporary_folder.h"
#include "base/terminal.h"

namespace temper {
namespace {

constexpr int forever = -1;
constexpr int idle_notice_milliseconds = 5000;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw errno_error("standard input", "make a pipe", "raise the limit on open files (ulimit -n)");
    }
    reader = FileDescriptor(ends[0]);
    writer = FileDescriptor(ends[1]);
  }

  FileDescriptor reader;
  FileDescriptor writer;
};

enum class Wait { Ready, Stopped, TimedOut };

Wait wait_for(int descriptor, short event, int stop, int milliseconds) {
  std::array<pollfd, 2> watched = {{{stop, POLLIN, 0}, {descriptor, event, 0}}};
  if (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), milliseconds)) == 0) return Wait::TimedOut;
  return watched[0].revents != 0 ? Wait::Stopped : Wait::Ready;
}

}  // namespace

ReplayedInput::ReplayedInput(std::string recording_path) : recording_path_(std::move(recording_path)) {
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0 || isatty(STDIN_FILENO)) {
    source_ = FileDescriptor(open("/dev/null", O_RDONLY));
    return;
  }
  source_ = FileDescriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    recording_ = FileDescriptor(open(recording_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!recording_.is_open()) throw errno_error(recording_path_, "create it", temporary_folder_remedy);
  } else {
    start_ = lseek(source_.get(), 0, SEEK_CUR);
  }
}

void ReplayedInput::replay(absl::FunctionRef<void(int)> run) {
  if (recording_.is_open()) {
    replay_pipe(run);
  } else {
    lseek(source_.get(), start_, SEEK_SET);
    run(source_.get());
  }
}

void ReplayedInput::replay_pipe(absl::FunctionRef<void(int)> run) {
  Pipe data;
  Pipe stop;
  std::future<void> feeder = std::async(std::launch::async, [&] {
    const FileDescriptor closed_at_the_end = std::move(data.writer);
    feed(closed_at_the_end.get(), stop.reader.get());
  });
  {
    const FileDescriptor closed_to_stop_the_feeder = std::move(stop.writer);
    run(data.reader.get());
  }
  feeder.get();
}

void ReplayedInput::feed(int pipe, int stop) {
  loff_t sent = 0;
  while (sent < recorded_ || record_more(stop)) {
    if (wait_for(pipe, POLLOUT, stop, forever) == Wait::Stopped) return;
    if (splice(recording_.get(), &sent, pipe, nullptr, recorded_ - sent, SPLICE_F_NONBLOCK) < 0 &&
        errno != EAGAIN) {
      throw errno_error(recording_path_, "read it", temporary_folder_remedy);
    }
  }
}

// Returns false at the end of the input or of the run.
bool ReplayedInput::record_more(int stop) {
  if (source_ended_) return false;
  Wait outcome{};
  while ((outcome = wait_for(source_.get(), POLLIN, stop, idle_notice_milliseconds)) == Wait::TimedOut) {
    if (std::exchange(reported_idle_, true)) continue;
    progress("standard input is an idle pipe; should the command be waiting for it, add < /dev/null");
  }
  if (outcome == Wait::Stopped) return false;
  std::array<u8, 64 << 10> buffer;
  const ssize_t size = read(source_.get(), buffer.data(), buffer.size());
  if (size < 0) throw errno_error("standard input", "read it", "redirect it from a file");
  for (ssize_t done = 0; done < size;) {
    const ssize_t written = write(recording_.get(), buffer.data() + done, size - done);
    if (written < 0) throw errno_error(recording_path_, "write it", temporary_folder_remedy);
    done += written;
  }
  recorded_ += size;
  source_ended_ = size == 0;
  return !source_ended_;
}

}  // namespace temper
