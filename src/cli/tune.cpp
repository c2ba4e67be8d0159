#include "workflow/tune.h"

#include <fmt/core.h>
#include <wordexp.h>

#include "base/json.h"
#include "base/terminal.h"
#include "cli/commands.h"

namespace temper::cli {
namespace {

struct TuneArguments {
  TuneRequest request;
  std::optional<std::string> runner;
  bool json = false;
};

std::vector<std::string> runner_words(const std::string& runner) {
  std::vector<std::string> words;
  if (wordexp_t split{}; wordexp(runner.c_str(), &split, WRDE_NOCMD) == 0) {
    words.assign(split.we_wordv, split.we_wordv + split.we_wordc);
    wordfree(&split);
  }
  if (words.empty()) throw UsageError("--runner: give one program and its options, quoted as for a shell");
  return words;
}

void warn_of_unchecked(const StreamReport& stream) {
  const Variation& varying = stream.unchecked;
  const auto warn_of = [&](const std::string& part) {
    warn(fmt::format("{} varies from run to run; not checked: {}", stream.name, part));
  };
  if (varying.words != 0) {
    warn_of(fmt::format("{} {} on {} of its {} lines, from line {}", varying.words,
                        varying.words == 1 ? "word" : "words", varying.lines, varying.total_lines,
                        varying.first_line));
  }
  if (varying.line_order) warn_of("the order of its lines");
  if (varying.added_lines) warn_of("lines that only some runs print");
}

std::string describe(const CheckReport& check) {
  const auto& [out, err] = check.streams;
  if (out.unchecked.any() || err.unchecked.any()) {
    return "same exit status, and same output wherever the original repeats its own";
  }
  if (out.bytes + err.bytes == 0) {
    return "same exit status; the command prints nothing, and files are not compared";
  }
  return "same output and exit status";
}

std::string describe_seconds(double seconds) {
  return seconds < 1 ? fmt::format("{:.2f} ms", seconds * 1000) : fmt::format("{:.3f} s", seconds);
}

std::string describe(const Speedup& speedup) {
  std::string figures = fmt::format("{:.3f}x, 95% confidence interval {:.3f} to {:.3f}", speedup.estimate,
                                    speedup.low, speedup.high);
  if (speedup.is_faster()) return figures;
  return fmt::format("none: {} ({})",
                     speedup.is_slower() ? "the tuned program is slower" : "no measurable difference",
                     figures);
}

void print_text(const TuneResult& result) {
  fmt::print("Wrote     {}, a tuned copy of {}\n", printable(result.output), printable(result.target));
  fmt::print("Moved     {} functions, with {:.1f}% of the executed instructions\n", result.functions_moved,
             100 * result.moved_instruction_share);
  fmt::print("Checked   {}\n", describe(result.check));
  if (result.is_emulated) {
    fmt::print("Speed-up  not measured: times under an emulator say nothing about hardware\n");
  }
  if (!result.speedup) return;
  const Speedup& speedup = *result.speedup;
  fmt::print("Time      {} before, {} after (medians of {} runs each)\n",
             describe_seconds(speedup.median.original_seconds),
             describe_seconds(speedup.median.tuned_seconds), speedup.rounds);
  fmt::print("Speed-up  {}\n", describe(speedup));
}

Json to_json(const StreamReport& stream) {
  return {{"bytes", stream.bytes},
          {"varying_words", stream.unchecked.words},
          {"varying_lines", stream.unchecked.lines},
          {"order_varies", stream.unchecked.line_order},
          {"extra_lines_vary", stream.unchecked.added_lines}};
}

Json to_json(const Speedup& speedup) {
  const char* verdict = speedup.is_faster() ? "faster" : speedup.is_slower() ? "slower" : "no difference";
  return {{"runs", speedup.rounds},
          {"original_seconds", speedup.median.original_seconds},
          {"tuned_seconds", speedup.median.tuned_seconds},
          {"speedup", speedup.estimate},
          {"speedup_low", speedup.low},
          {"speedup_high", speedup.high},
          {"verdict", verdict}};
}

Json to_json(const TuneResult& result) {
  return {{"target", result.target},
          {"output", result.output},
          {"functions_moved", result.functions_moved},
          {"moved_instruction_share", result.moved_instruction_share},
          {"check",
           {{"original_runs", result.check.original_runs},
            {"tuned_runs", result.check.tuned_runs},
            {"stdout", to_json(result.check.streams[0])},
            {"stderr", to_json(result.check.streams[1])}}},
          {"emulated", result.is_emulated},
          {"timing", result.speedup ? to_json(*result.speedup) : Json()}};
}

void run_tune(const TuneArguments& arguments) {
  const u64 rounds = arguments.request.rounds.value_or(0);
  if (rounds != 0 && rounds < fewest_rounds) {
    throw UsageError(fmt::format("--runs: a 95% confidence interval takes at least {} runs", fewest_rounds));
  }
  TuneRequest request = arguments.request;
  if (arguments.runner) request.runner = runner_words(*arguments.runner);
  const TuneResult result = tune(request);
  for (const StreamReport& stream : result.check.streams) warn_of_unchecked(stream);
  if (arguments.json) {
    print_json(to_json(result));
  } else {
    print_text(result);
  }
}

}  // namespace

void add_tune(CommandLine& line) {
  Command command = line.add("tune", "Profile a command, rewrite its program, check the result and time both",
                             "temper tune -- ./program its arguments");
  TuneArguments& arguments = command.runs(run_tune);
  TuneRequest& request = arguments.request;
  command.command_to_run(request.command, "The command, after --; it will run several times").required();
  command.option("-o,--output", request.output, "OUT", "The tuned program (default: NAME.tuned, here)");
  command.option("--target", request.target, "FILE",
                 "The program to tune, when CMD is a script or driver that runs it");
  command.option("--runner", arguments.runner, "EMULATOR",
                 "Run CMD through this, as in 'qemu-aarch64 -L DIR'; nothing is then timed");
  command
      .option("--runs", request.rounds, "N",
              "Timed runs of each program (default: 6 to 100, by their length; 0: none)")
      .in_range(0, most_rounds);
  command.flag("--no-namespace", request.no_namespace,
               "Use no mount namespace, for a CMD that needs sudo or the like");
  command.flag("--json", arguments.json, "Print the result as JSON");
}

}  // namespace temper::cli
