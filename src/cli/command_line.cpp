#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/parallel.h"
#include "base/terminal.h"

namespace temper::cli {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_wrong_usage = 2;
constexpr size_t most_threads = 1024;

// Puts the example above CLI11's help, and leaves it out of the list of commands.
class ExampleFirst : public CLI::Formatter {
 public:
  explicit ExampleFirst(std::string example) : example_(std::move(example)) {}

  std::string make_description(const CLI::App* app) const override {
    return "Example: " + example_ + "\n\n" + app->get_description() + "\n\n";
  }

 private:
  std::string example_;
};

int wrong_usage(const CLI::App& app, const std::string& message) {
  const auto chosen = app.get_subcommands();
  print_error(message + "; see 'temper " + (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help'");
  return exit_wrong_usage;
}

}  // namespace

Option Option::required() { return Option(option_->required()); }
Option Option::excludes(Option other) { return Option(option_->excludes(other.option_)); }
Option Option::one_of(const std::vector<std::string>& choices) {
  return Option(option_->check(CLI::IsMember(choices)));
}
Option Option::in_range(u64 lowest, u64 highest) {
  return Option(option_->check(CLI::Range(lowest, highest)));
}

template <typename T>
Option Command::option(const std::string& names, T& value, const std::string& placeholder,
                       const std::string& help) {
  return Option(app_->add_option(names, value, help)->type_name(placeholder));
}

using Text = const std::string&;
template Option Command::option(Text, std::string&, Text, Text);
template Option Command::option(Text, std::optional<std::string>&, Text, Text);
template Option Command::option(Text, std::vector<std::string>&, Text, Text);
template Option Command::option(Text, u64&, Text, Text);
template Option Command::option(Text, std::optional<u64>&, Text, Text);
template Option Command::option(Text, std::vector<u64>&, Text, Text);

Option Command::flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}

// CLI11 would split a word like "[a,b]" in two, so its reading of the words is not used.
Option Command::command_to_run(std::vector<std::string>& words, const std::string& help) {
  const auto take = [&words, after_dashes = after_dashes_](const std::vector<std::string>& parsed) {
    // CLI11 has also collected any stray word from before the dashes.
    if (after_dashes->empty() || parsed.front() != after_dashes->front()) {
      throw UsageError("put -- before the command to run");
    }
    words = *after_dashes;
  };
  return Option(app_->add_option_function<std::vector<std::string>>("CMD", take, help)->type_name(""));
}

void Command::set_action(std::function<void()> action) { app_->callback(std::move(action)); }

CommandLine::CommandLine()
    : app_(std::make_unique<CLI::App>("Shows why a native Linux program is slow, then makes it faster.",
                                      "temper")) {
  app_->formatter(std::make_shared<ExampleFirst>("temper tune -- ./program its arguments"));
  app_->set_version_flag("--version", "temper " TEMPER_VERSION);
  app_->require_subcommand(0, 1);
}

CommandLine::~CommandLine() = default;

Command CommandLine::add(const std::string& name, const std::string& summary, const std::string& example) {
  CLI::App* command = app_->add_subcommand(name, summary);
  command->formatter(std::make_shared<ExampleFirst>(example));
  command->add_option_function<size_t>("--threads", set_thread_count, "Worker threads (default: one a CPU)")
      ->type_name("N")
      ->check(CLI::Range(size_t{1}, most_threads).description(""));
  return {command, after_dashes_};
}

int CommandLine::run(int argc, char** argv) {
  char** dashes = std::find(argv, argv + argc, std::string_view("--"));
  if (dashes != argv + argc) after_dashes_.assign(dashes + 1, argv + argc);
  const auto output_error = [] {
    return errno_error("standard output", "write to it", "check where it goes");
  };
  try {
    app_->parse(argc, argv);
    if (app_->get_subcommands().empty()) throw UsageError("a command is required");
    if (std::fflush(stdout) != 0) throw output_error();
    return 0;
  } catch (const CLI::Success& request) {
    return app_->exit(request);
  } catch (const CLI::ParseError& error) {
    return wrong_usage(*app_, error.what());
  } catch (const UsageError& error) {
    return wrong_usage(*app_, error.what());
  } catch (const std::exception& error) {
    // fmt's own message for a failed write names no file.
    print_error(std::ferror(stdout) != 0 ? output_error().what() : error.what());
    return exit_failed;
  }
}

}  // namespace temper::cli
