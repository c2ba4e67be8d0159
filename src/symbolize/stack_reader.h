#pragma once

#include <memory>
#include <vector>

#include "recording/metadata.h"
#include "recording/sample.h"

namespace temper::symbolize {

class OpenFiles;
class UnwindTables;
struct UnwindAbi;

// Where an event's user-space call stacks come from.
enum class StackSource : u8 { None, FramePointers, Lbr, Dwarf };
StackSource stack_source(const recording::Event& event);

struct CallStack {
  // Innermost first. A caller's address lies inside its call instruction, so it has the line of the call.
  std::span<const u64> addresses;
  // With DWARF: unwinding stopped short of the thread's first function. With frame pointers, whose end cannot
  // be told from a break: they did not even lead to a caller.
  bool is_cut_short = false;
};

// Makes call stacks of samples, whichever way they were recorded. Each thread needs its own.
class StackReader {
 public:
  StackReader(OpenFiles& files, const recording::Machine& machine);
  ~StackReader();

  // Valid until the next call.
  CallStack read(const recording::Sample& sample, StackSource source);

 private:
  size_t add_chain(const recording::Sample& sample, bool with_user_callers);
  bool add_unwound(const recording::Sample& sample);
  void add_caller_of_leaf(const recording::Sample& sample, size_t leaf);

  const UnwindAbi* abi_;
  std::unique_ptr<UnwindTables> tables_;
  std::vector<u64> addresses_;
};

}  // namespace temper::symbolize
