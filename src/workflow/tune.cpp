#include "workflow/tune.h"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include <chrono>
#include <cmath>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "base/terminal.h"
#include "binary/elf_file.h"
#include "collect/interruption.h"
#include "rewrite/instrument.h"
#include "rewrite/optimize.h"

namespace temper {
namespace {

namespace fs = std::filesystem;

#ifdef __aarch64__
constexpr u16 host_machine = EM_AARCH64;
#else
constexpr u16 host_machine = EM_X86_64;
#endif

Launch launch_for(const TuneRequest& request) {
  const std::string program = find_program(request.command[0]);
  if (request.runner.empty()) return {.program = program, .arguments = request.command};
  Launch launch{.program = find_program(request.runner[0]), .arguments = request.runner};
  launch.arguments.push_back(program);  // an emulator does not search PATH
  launch.arguments.insert(launch.arguments.end(), request.command.begin() + 1, request.command.end());
  return launch;
}

std::string find_target(const TuneRequest& request) {
  const std::string name = request.target.value_or(request.command[0]);
  std::error_code absent;
  const bool is_here =
      request.target && name.find('/') == std::string::npos && fs::is_regular_file(name, absent);
  std::string target = find_program(is_here ? "./" + name : name);
  if (as_text(MappedFile(target).bytes()).starts_with("#!")) {
    throw Error(target, "this is a script, which has no machine code to tune",
                "name the program that it runs with --target FILE");
  }
  return target;
}

// Finds out now, rather than after all the runs, whether the output can be written.
std::string choose_output(const TuneRequest& request, const Launch& command, const std::string& target) {
  std::string output = request.output.value_or(fs::path(target).filename().native() + ".tuned");
  std::vector<std::string> inputs = command.arguments;
  inputs[0] = command.program;
  inputs.insert(inputs.end(), {target, "/dev/stdin"});
  check_output_path(output, inputs);
  const OutputFile never_committed(output);
  return output;
}

void require_runnable(const TemporaryFolder& folder) {
  struct statvfs file_system {};
  if (statvfs(folder.path().c_str(), &file_system) == 0 && (file_system.f_flag & ST_NOEXEC) != 0) {
    throw Error(fs::path(folder.path()).parent_path().native(), "programs cannot be run from this folder",
                "set TMPDIR to one that is not mounted noexec");
  }
}

void copy_program(const std::string& from, const std::string& to) {
  const MappedFile source(from);
  OutputFile copy(to, source.permissions());
  copy.append(source.bytes());
  throw_if_interrupted();
  copy.commit();
}

bool finds_libraries_by_its_location(const std::string& program) {
  const ElfFile elf(program);
  return reading(program, damaged_elf_remedy, [&] {
    const std::optional<u64> strings = elf.dynamic_value(DT_STRTAB);
    std::optional<u64> run_path = elf.dynamic_value(DT_RUNPATH);
    if (!run_path) run_path = elf.dynamic_value(DT_RPATH);
    if (!strings || !run_path) return false;
    return Cursor(elf.bytes_from(*strings + *run_path), "the run path").c_string().find("ORIGIN") !=
           std::string::npos;
  });
}

void warn_if_out_of_place(const std::string& target, const std::string& output) {
  const fs::path home = fs::canonical(target).parent_path();
  if (!finds_libraries_by_its_location(target) || fs::equivalent(home, fs::absolute(output).parent_path())) {
    return;
  }
  warn(fmt::format("{} finds its libraries through $ORIGIN, so move it to {} to run it", output,
                   home.native()));
}

void announce(int step, std::string_view activity) {
  throw_if_interrupted();
  progress(fmt::format("[{}/5] {}", step, activity));
}

class Tuning {
 public:
  explicit Tuning(const TuneRequest& request)
      : request_(request),
        command_(launch_for(request)),
        target_(find_target(request)),
        output_(choose_output(request, command_, target_)),
        runner_(command_, target_, folder_, !request.no_namespace) {
    require_runnable(folder_);
  }

  TuneResult run() {
    progress("the command will run several times with its output hidden, so it must be safe to repeat");
    instrument_target();
    train();
    const RewriteSummary summary = optimize_target();
    Trial trial = check();
    const std::optional<Speedup> speedup = time(trial);
    warn_if_out_of_place(target_, output_);
    copy_program(tuned_, output_);
    return {
        target_,       output_, summary.functions_moved, summary.moved_instruction_share(), trial.report(),
        is_emulated(), speedup};
  }

 private:
  // A script or the kernel may start an emulator too.
  bool is_emulated() const {
    return !request_.runner.empty() || ElfFile(target_).header().e_machine != host_machine;
  }

  void instrument_target() {
    announce(1, "instrumenting " + target_);
    fs::create_directory(counts_);
    instrument({.binary = target_, .output = instrumented_, .counts = counts_});
    copy_program(target_, original_);
  }

  void train() {
    announce(2, "training");
    const Run run = runner_.run(instrumented_);
    if (!run.ending.succeeded()) explain_failed_training(run);
    if (!fs::is_empty(counts_)) return;
    if (!run.skipped_target) {
      throw Error(target_, "none of its code that ran can be moved",
                  "see the reasons with temper instrument, or choose another --target");
    }
    throw Error(target_, "the command never ran this file",
                runner_.mounts()
                    ? "give --target the very file that the command runs"
                    : "with no mount namespace, the command must get it from an argument or from PATH");
  }

  [[noreturn]] void explain_failed_training(const Run& training) {
    const Run plain = runner_.run(original_);
    show_error_tail(training);
    if (!plain.ending.succeeded()) {
      throw Error(request_.command[0], "the training command " + training.ending.describe(),
                  "give a command that succeeds");
    }
    throw Error(
        target_,
        fmt::format("the command {} with the instrumented copy, but then succeeded with the original",
                    training.ending.describe()),
        "report a fault in Temper, unless the command is unreliable or the program reads its own file");
  }

  RewriteSummary optimize_target() {
    announce(3, "optimizing");
    RewriteSummary summary = optimize({.binary = target_, .output = tuned_, .profiles = {counts_}});
    fs::remove(instrumented_);
    // How a file was written decides the size of its pages in the page cache, and so sways its speed. Both
    // programs are therefore timed as copies made in the same way.
    copy_program(tuned_, tuned_);
    return summary;
  }

  Trial check() {
    announce(4, "checking the output and exit status against the original's");
    Trial trial(runner_, target_, original_, tuned_);
    trial.run_tuned();
    trial.settle();
    return trial;
  }

  std::optional<Speedup> time(Trial& trial) const {
    const size_t count = request_.rounds.value_or(planned_rounds(trial.reference_seconds()));
    if (count == 0 || is_emulated()) return std::nullopt;
    announce(5, fmt::format("timing {} runs of each, about {:.0f} s", count,
                            std::ceil(2 * trial.reference_seconds() * count)));
    std::vector<Round> rounds(count);
    auto last_report = std::chrono::steady_clock::now();
    for (size_t i = 0; i < count; ++i) {
      if (i % 2 == 1) rounds[i].tuned_seconds = trial.run_tuned();
      rounds[i].original_seconds = trial.run_original();
      if (i % 2 == 0) rounds[i].tuned_seconds = trial.run_tuned();
      const auto now = std::chrono::steady_clock::now();
      if (now - last_report < std::chrono::seconds(5) || i + 1 == count) continue;
      progress(fmt::format("      {} of {}", i + 1, count));
      last_report = now;
    }
    trial.settle();
    return estimate_speedup(rounds);
  }

  const TuneRequest& request_;
  Launch command_;
  std::string target_;
  std::string output_;
  TemporaryFolder folder_;
  std::string counts_ = folder_ / "counts";
  std::string instrumented_ = folder_ / "instrumented";
  std::string original_ = folder_ / "original";
  std::string tuned_ = folder_ / "tuned";
  CommandRunner runner_;
};

}  // namespace

TuneResult tune(const TuneRequest& request) {
  const DeferredInterruption interruption;
  return Tuning(request).run();
}

}  // namespace temper
