#include "symbolize/stack_reader.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "symbolize/unwind_tables.h"

namespace temper::symbolize {
namespace {

using recording::Sample;

// A stack copy holds at most 64 KB, and a frame takes at least a word of it.
constexpr size_t most_unwound_frames = 8192;
constexpr size_t no_user_frame = ~size_t{0};

// A recording that was killed does not name its architecture, and is most likely read where it was made.
const UnwindAbi* abi_of(const recording::Machine& machine) {
  utsname host{};
  uname(&host);
  return unwind_abi(machine.architecture.empty() ? host.machine : machine.architecture);
}

FrameRegisters sampled_registers(const recording::Registers& sampled, const UnwindAbi& abi) {
  FrameRegisters registers{};
  for (unsigned i = 0; i < abi.perf_numbers.size(); ++i) registers.set(i, sampled.get(abi.perf_numbers[i]));
  return registers;
}

// Each frame's place depends on a load from the one before, and none of the copy is in a cache yet.
void fetch_ahead(const StackCopy& stack, u64 stack_pointer, size_t& fetched) {
  constexpr size_t lead = 1024;
  const size_t end = std::min(stack_pointer - stack.start + lead, stack.bytes.size());
  for (; fetched < end; fetched += 64) __builtin_prefetch(&stack.bytes[fetched]);
}

}  // namespace

StackSource stack_source(const recording::Event& event) {
  if (event.has_user_stacks()) return StackSource::Dwarf;
  if (event.branches_are_call_stack()) return StackSource::Lbr;
  return event.has_call_chains() ? StackSource::FramePointers : StackSource::None;
}

StackReader::StackReader(OpenFiles& files, const recording::Machine& machine)
    : abi_(abi_of(machine)),
      tables_(abi_ != nullptr ? std::make_unique<UnwindTables>(files, *abi_) : nullptr) {}

StackReader::~StackReader() = default;

// Adds the chain that the kernel made. Returns the index of the innermost user-space frame.
size_t StackReader::add_chain(const Sample& sample, bool with_user_callers) {
  const bool in_user_space = sample.mode == recording::CpuMode::User;
  size_t first_user_frame = in_user_space ? 0 : no_user_frame;
  u64 context = in_user_space ? recording::user_context : recording::kernel_context;
  bool is_return_address = false;
  bool is_first = true;
  for (const u64 word : sample.call_chain) {
    if (recording::is_context_marker(word)) {
      context = word;
      is_return_address = false;
      continue;
    }
    const bool is_user = context == recording::user_context;
    if (is_user && is_return_address && !with_user_callers) break;
    // The chain starts with the sampled address, give or take skid, unless its part was left out.
    const bool is_sampled_address = std::exchange(is_first, false) && is_user == in_user_space;
    if (!is_sampled_address && word != 0) {
      if (is_user && first_user_frame == no_user_frame) first_user_frame = addresses_.size();
      addresses_.push_back(word - (is_return_address ? 1 : 0));
    }
    is_return_address = true;
  }
  return first_user_frame;
}

// Adds the callers of the user-space frame. Returns whether it reached the outermost.
bool StackReader::add_unwound(const Sample& sample) {
  const UnwindAbi& abi = *abi_;
  FrameRegisters registers = sampled_registers(sample.user_registers, abi);
  if (!registers.get(abi.stack_pointer) || !registers.get(abi.program_counter)) return false;
  const StackCopy stack{registers.values[abi.stack_pointer], sample.user_stack};
  recording::Location location = sample.space->locate(registers.values[abi.program_counter]);
  bool was_interrupted = true;
  size_t fetched = 0;
  for (size_t depth = 0; depth < most_unwound_frames && location.file != recording::no_file; ++depth) {
    fetch_ahead(stack, registers.values[abi.stack_pointer], fetched);
    const UnwindRule& rule = tables_->rule_at(location);
    if (rule.is_outermost()) return true;
    // A handler returns to the start of the signal trampoline, which made no call.
    if (rule.is_signal_frame() && !was_interrupted) ++addresses_.back();
    const u64 stack_pointer = registers.values[abi.stack_pointer];
    if ((rule.is_leaf() && !was_interrupted) || !rule.apply(registers, stack, abi)) return false;
    const u64 program_counter = registers.values[abi.program_counter];
    if (program_counter == 0) return true;
    // Only a frame that has called nothing can be empty, and only a signal can change stacks.
    const bool moved_outward =
        registers.values[abi.stack_pointer] + (was_interrupted ? 1 : 0) > stack_pointer;
    was_interrupted = rule.is_signal_frame();
    if (!moved_outward && !was_interrupted) return false;
    const u64 address = program_counter - (was_interrupted ? 0 : 1);
    location = sample.space->locate(address);
    if (location.file != recording::no_file) addresses_.push_back(address);
  }
  return false;
}

// A function that has not saved the link register has no frame record, so the chain skips its caller.
void StackReader::add_caller_of_leaf(const Sample& sample, size_t leaf) {
  const std::optional<u64> link = sample.user_registers.get(abi_->perf_numbers[abi_->return_address]);
  const recording::Location location = sample.space->locate(addresses_[leaf]);
  if (!link || location.file == recording::no_file || !tables_->rule_at(location).is_leaf()) return;
  const u64 caller = (*link & abi_->address_mask) - 1;
  if (leaf + 1 == addresses_.size() || addresses_[leaf + 1] != caller) {
    addresses_.insert(addresses_.begin() + leaf + 1, caller);
  }
}

CallStack StackReader::read(const Sample& sample, StackSource source) {
  addresses_.assign(1, sample.ip);
  const bool has_registers = abi_ != nullptr && sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_64;
  const bool unwinds = source == StackSource::Dwarf && has_registers;
  const bool uses_lbr = source == StackSource::Lbr && !sample.branches.empty();
  const size_t first_user_frame = add_chain(sample, !unwinds && !uses_lbr);
  bool is_cut_short = source == StackSource::Dwarf && sample.user_registers.abi != PERF_SAMPLE_REGS_ABI_NONE;
  if (unwinds) {
    const std::optional<u64> user_address =
        sample.user_registers.get(abi_->perf_numbers[abi_->program_counter]);
    if (first_user_frame == no_user_frame && user_address) addresses_.push_back(*user_address);
    is_cut_short = !add_unwound(sample);
  } else if (uses_lbr) {
    // Where the newest call went says which function the kernel was entered from.
    if (first_user_frame == no_user_frame) addresses_.push_back(sample.branches[0].to);
    for (const recording::BranchEntry& call : sample.branches) addresses_.push_back(call.from);
  } else if (first_user_frame != no_user_frame) {
    if (has_registers && abi_->has_link_register()) add_caller_of_leaf(sample, first_user_frame);
    const size_t caller = first_user_frame + 1;
    is_cut_short |=
        caller == addresses_.size() || sample.space->locate(addresses_[caller]).file == recording::no_file;
  }
  return {addresses_, is_cut_short};
}

}  // namespace temper::symbolize
