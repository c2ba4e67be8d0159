#include "collect/process.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "collect/interruption.h"

namespace temper {
namespace {

using Clock = std::chrono::steady_clock;

bool is_executable_file(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0;
}

bool write_setting(const char* path, std::string_view text) {
  const FileDescriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return file.is_open() && write(file.get(), text.data(), text.size()) >= 0;
}

std::vector<char*> argument_vector(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> environment = settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    const auto replaces = [&](const std::string& setting) { return setting.starts_with(name); };
    if (std::ranges::none_of(settings, replaces)) environment.emplace_back(*entry);
  }
  return environment;
}

// A process between clone and exec. It borrows our memory, as after vfork, so that its start costs the same
// however much we have mapped. It must therefore not allocate: all that it needs is made beforehand.
class Child {
 public:
  explicit Child(const Launch& launch)
      : launch_(launch),
        environment_(environment_with(launch.settings)),
        argv_(argument_vector(launch.arguments)),
        envp_(argument_vector(environment_)) {}

  // Returns once the child has called exec or failed. With no program, the child only sets itself up.
  pid_t start() {
    constexpr size_t stack_size = 256 << 10;
    const auto stack = std::make_unique_for_overwrite<char[]>(stack_size);
    const auto enter = [](void* self) { return static_cast<Child*>(self)->run(); };
    const pid_t pid = clone(enter, stack.get() + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, this);
    if (pid < 0) throw errno_error(launch_.program, "start a process", "raise the process limit (ulimit -u)");
    return pid;
  }

  int error() const { return error_; }
  Clock::time_point started() const { return started_; }

 private:
  int run() {
    if (set_up()) {
      if (launch_.program.empty()) return 0;
      started_ = Clock::now();
      execve(launch_.program.c_str(), argv_.data(), envp_.data());
    }
    error_ = errno;
    return 1;
  }

  bool set_up() const {
    if (setsid() < 0 || (launch_.mount && !bind(*launch_.mount))) return false;
    for (int stream = 0; stream < 3; ++stream) {
      if (launch_.streams[stream] != stream && dup2(launch_.streams[stream], stream) < 0) return false;
    }
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
  }

  bool bind(const BindMount& request) const {
    // A slave's mounts do not spread back to the system's namespace.
    return (unshare(CLONE_NEWNS) == 0 || unshare_without_privilege()) &&
           mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
           mount(request.source.c_str(), request.target.c_str(), nullptr, MS_BIND, nullptr) == 0;
  }

  bool unshare_without_privilege() const {
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user_map_) && write_setting("/proc/self/gid_map", group_map_);
  }

  const Launch& launch_;
  std::vector<std::string> environment_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
  std::string user_map_ = fmt::format("{0} {0} 1", geteuid());
  std::string group_map_ = fmt::format("{0} {0} 1", getegid());
  int error_ = 0;
  Clock::time_point started_;
};

// Leaves the child unreaped, so that its id, which is also its group's, cannot be reused yet.
bool has_exited(pid_t child, int options) {
  siginfo_t info{};
  return TEMP_FAILURE_RETRY(waitid(P_PID, child, &info, WEXITED | WNOWAIT | options)) != 0 ||
         info.si_pid != 0;
}

int reap(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status;
}

void hinder_until_exit(pid_t child) {
  while (!has_exited(child, WNOHANG)) {
    for (const int signal : {SIGSTOP, SIGCONT}) {
      kill(-child, signal);
      std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
  }
}

// A command's orphans become our children. Those in our own session came from whoever started us, as in
// `temper ... > >(tee log)`, and are spared.
void kill_orphans() {
  for (bool found = true; found;) {
    found = false;
    std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
    for (pid_t child = 0; children >> child;) {
      if (getsid(child) == getsid(0) || kill(child, SIGKILL) != 0) continue;
      reap(child);
      found = true;
    }
  }
}

}  // namespace

std::vector<std::string> search_path() {
  const char* path = std::getenv("PATH");
  std::vector<std::string> folders = absl::StrSplit(path != nullptr ? path : "/bin:/usr/bin", ':');
  std::ranges::replace(folders, std::string(), std::string("."));
  return folders;
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) != 0) {
      throw errno_error(name, "run it", "check the path and its permissions");
    }
    if (!is_executable_file(name)) throw Error(name, "not a regular file", "name a program");
    return name;
  }
  for (const std::string& folder : search_path()) {
    std::string path = std::filesystem::path(folder) / name;
    if (is_executable_file(path)) return path;
  }
  throw Error(name, "no such program on PATH", fmt::format("give its path, as in ./{}", name));
}

bool is_permitted(const BindMount& mount) {
  const Launch launch{.mount = mount};
  Child child(launch);
  reap(child.start());
  return child.error() == 0;
}

std::string Ending::describe() const {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

Ending run_process(const Launch& launch) {
  throw_if_interrupted();
  std::signal(SIGCHLD, SIG_DFL);  // were it inherited as ignored, the exit status would be lost
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Child child(launch);
  const pid_t pid = child.start();
  kill_on_interruption(pid);
  if (launch.hindered) hinder_until_exit(pid);
  has_exited(pid, 0);
  const std::chrono::duration<double> elapsed = Clock::now() - child.started();
  kill(-pid, SIGKILL);
  kill_on_interruption(0);
  const int status = reap(pid);
  kill_orphans();
  throw_if_interrupted();
  if (child.error() != 0) {
    errno = child.error();
    throw errno_error(launch.arguments[0], "run it",
                      errno == ENOEXEC ? "if it is for another processor, name an emulator with --runner"
                                       : "check that it runs by itself on this machine");
  }
  return {status, elapsed.count()};
}

}  // namespace temper
