#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cost.h"
#include "analysis/spe_profile.h"
#include "base/phase_timer.h"
#include "recording/recording.h"
#include "symbolize/code_map.h"
#include "symbolize/stack_reader.h"

// An analysis is made in three steps: threads count samples by distinct call stack, each distinct address is
// symbolized once, and the stacks are summed into tables. It is a plain value that refers to no file.
namespace temper::analysis {

// A sample counts once in the `self` of one row of a table, and once in the `total` of each row that is
// anywhere on its stack, however often it recurs there.
struct Row {
  u32 index;  // into the CodeMap's vector of the same name as the table
  Cost self;
  Cost total;
};

// The samples with `callee` directly above `caller` on their stack, each counted once.
struct Call {
  u32 caller;
  u32 callee;
  Cost cost;
};

struct Process {
  u32 pid;
  std::string name;
  Cost cost;
};

// Every table comes costliest first.
struct EventProfile {
  recording::Event event;
  symbolize::StackSource stack_source = symbolize::StackSource::None;
  Cost cost;
  u64 stacks_cut_short = 0;          // samples
  std::vector<StackSet> stack_sets;  // one for each thread that counted, so a stack may be in several

  std::vector<Row> functions;          // `self` includes the code that was inlined into each
  std::vector<Row> inlined_functions;  // `self` goes to the innermost, and only if the sample is in one
  std::vector<Row> modules;
  std::vector<Row> source_files;
  std::vector<Row> lines;  // `self` goes to the innermost; lines where it was inlined or called get `total`
  std::vector<Call> calls;
  std::vector<Process> processes;
  std::optional<SpeProfile> spe;

  bool has_stacks() const { return stack_source != symbolize::StackSource::None; }
};

struct Analysis {
  std::string recording;
  recording::Machine machine;
  symbolize::CodeMap code;
  // For each of code.lines: the function, inlined or not, in which it costs most.
  std::vector<u32> function_of_line;
  std::vector<EventProfile> events;  // those that have samples
  std::vector<std::string> warnings;
};

struct AnalysisOptions {
  symbolize::SearchPaths search_paths;
  std::vector<u64> pids;  // empty for all
  bool inline_frames = true;
};

// Throws if the recording has no samples that the options select.
Analysis analyze(const recording::Recording& recording, const AnalysisOptions& options, PhaseTimer& timer);

}  // namespace temper::analysis
