#include "support/run.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "support/paths.h"

namespace temper::test {
namespace {

Arguments with_temper(Arguments arguments) {
  arguments.insert(arguments.begin(), temper_program());
  return arguments;
}

}  // namespace

Outcome run(const Arguments& command, const std::string& input_path) {
  const Scratch scratch;
  const std::string out = scratch / "out";
  const std::string err = scratch / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input_path.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<char*> argv;
  for (const std::string& argument : command) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::runtime_error("cannot start " + command[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out), read_file(err)};
}

Outcome run_temper(Arguments arguments, const std::string& input_path) {
  return run(with_temper(std::move(arguments)), input_path);
}

std::string output_of(const Arguments& command, const std::string& input_path) {
  Outcome outcome = run(command, input_path);
  if (outcome.status != 0) {
    throw std::runtime_error(testing::PrintToString(command) + " ended with status " +
                             std::to_string(outcome.status) + ":\n" + outcome.err);
  }
  return std::move(outcome.out);
}

std::string temper_output(Arguments arguments, const std::string& input_path) {
  return output_of(with_temper(std::move(arguments)), input_path);
}

bool on_path(const std::string& program) {
  return run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

}  // namespace temper::test
