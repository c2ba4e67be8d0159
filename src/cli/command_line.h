#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's
class App;
class Option;
}  // namespace CLI

// A narrow view of CLI11, whose header takes too long to compile to include in each command's file.
namespace temper::cli {

// Wrong usage that the parser cannot see by itself: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required();
  Option excludes(Option other);
  Option one_of(const std::vector<std::string>& choices);
  Option in_range(u64 lowest, u64 highest);

 private:
  CLI::Option* option_;
};

class Command {
 public:
  Command(CLI::App* app, const std::vector<std::string>& after_dashes)
      : app_(app), after_dashes_(&after_dashes) {}

  // `names` is like "-o,--output" for an option and "BINARY" for a positional argument. T is std::string,
  // u64, or a std::optional or std::vector of either.
  template <typename T>
  Option option(const std::string& names, T& value, const std::string& placeholder, const std::string& help);
  Option flag(const std::string& names, bool& value, const std::string& help);
  // Adds CMD: the words after "--", exactly as given.
  Option command_to_run(std::vector<std::string>& words, const std::string& help);

  // Makes the structure that the options fill, and has `run` called with it if this command is chosen.
  template <typename Arguments>
  Arguments& runs(void (*run)(const Arguments&)) {
    auto arguments = std::make_shared<Arguments>();
    set_action([run, arguments] { run(*arguments); });
    return *arguments;
  }

 private:
  void set_action(std::function<void()> action);

  CLI::App* app_;
  const std::vector<std::string>* after_dashes_;
};

class CommandLine {
 public:
  CommandLine();
  ~CommandLine();

  // Every command also takes --threads.
  Command add(const std::string& name, const std::string& summary, const std::string& example);
  // Parses the arguments, runs the chosen command and returns the exit status.
  int run(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
  std::vector<std::string> after_dashes_;
};

}  // namespace temper::cli
