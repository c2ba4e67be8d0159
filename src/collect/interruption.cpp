#include "collect/interruption.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <stdexcept>

namespace temper {
namespace {

std::atomic<int> received_signal;
std::atomic<pid_t> running_group;

void kill_running_group() {
  if (const pid_t group = running_group) kill(-group, SIGKILL);
}

void on_signal(int signal) {
  const int saved_errno = errno;
  received_signal = signal;
  kill_running_group();
  errno = saved_errno;
}

}  // namespace

DeferredInterruption::DeferredInterruption() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    struct sigaction previous {};
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler != SIG_DFL) continue;  // as under nohup
    std::signal(signal, on_signal);
    caught_.push_back(signal);
  }
}

DeferredInterruption::~DeferredInterruption() {
  for (const int signal : caught_) std::signal(signal, SIG_DFL);
  if (const int signal = received_signal.exchange(0)) std::raise(signal);
}

void throw_if_interrupted() {
  if (received_signal != 0) throw std::runtime_error("interrupted");
}

void kill_on_interruption(pid_t group) {
  running_group = group;
  if (received_signal != 0) kill_running_group();
}

}  // namespace temper
