#include "rewrite/instrument.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <filesystem>

#include "base/error.h"
#include "base/parallel.h"
#include "base/terminal.h"
#include "profile/counts_file.h"
#include "rewrite/copy_all.h"
#include "rewrite/linker.h"
#include "rewrite/refusals.h"
#include "runtime/counts_format.h"

namespace temper {
namespace {

namespace fs = std::filesystem;

constexpr u64 fewest_target_slots = 1 << 16;
constexpr u64 target_slots_per_site = 4;

void refuse_uncountable_file(const Program& program) {
  refuse_unsafe_file(program);
  if (program.elf().is_shared_library()) {
    throw Error(program.elf().path(), "it is a shared library, and only programs can be instrumented",
                "profile it with a recording instead");
  }
  if (program.uses_counter_base()) {
    throw Error(program.elf().path(), "it uses the GS register, which the counters need",
                "profile it with a recording instead");
  }
}

class Instrumenter {
 public:
  Instrumenter(const Program& program, RewriteSummary& summary)
      : program_(program),
        summary_(summary),
        stays_(program.functions().size()),
        plans_(program.functions().size()) {}

  void instrument(const InstrumentRequest& request) {
    copies_ = copy_all(program_, summary_, [&](const Graph& graph) { return copy_with_probes(graph); });
    copy_callers_of_unmoved_again();
    summarize_copies(program_, copies_, summary_);
    summary_.timer.finished("place counters and copy functions");

    CountsHeader header = make_header();
    const u64 plan_size = sizeof header + copies_.size() * sizeof(CountedFunction) + header.arcs_size;
    header.first_slab = align_up(plan_size, slab_alignment);
    const CountingSupport counting{RuntimeImage(program_.elf().header().e_machine), plan_size + PATH_MAX,
                                   sizeof(SlabHeader) + header.target_slots * sizeof(TargetCount),
                                   header.slab_size};
    Linker linker(program_, copies_, &counting);
    linker.link();
    write_plan(linker, header, plan_size);
    const std::string counts = counts_path(request, header);
    std::ranges::copy(as_bytes(counts), linker.output().at(linker.plan_address() + plan_size));
    write_runtime(linker, counting.runtime, header, plan_size);
    summary_.timer.finished("link");
    linker.output().write(request.output);
    summary_.timer.finished("write");
  }

 private:
  struct FunctionPlan {
    ByteBuffer arcs;
    u32 target_site_count = 0;
  };

  FunctionCopy copy_with_probes(const Graph& graph) {
    const Arrangement arrangement = arrange_unchanged(program_, graph);
    Probes probes = plan_probes(program_, graph, arrangement, stays_);
    FunctionCopy copy = copy_function(program_, graph, arrangement, &probes);
    plans_[graph.function] = {std::move(probes.arcs), probes.target_site_count};
    return copy;
  }

  // A function without probes can fork unnoticed. Which functions those are is known only now.
  void copy_callers_of_unmoved_again() {
    const Functions& functions = program_.functions();
    stays_.flip();
    for (const FunctionCopy& copy : copies_) stays_[copy.function] = false;
    std::vector<bool> is_affected(functions.size());
    for (const std::vector<Reference>& batch : program_.entry_references()) {
      for (const Reference& reference : batch) {
        if (reference.kind != Reference::Kind::Call || !stays_[reference.entry]) continue;
        is_affected[functions.owner_of(reference.from)] = true;
      }
    }
    parallel_for(copies_.size(), [&](size_t index) {
      const FunctionId id = copies_[index].function;
      if (is_affected[id]) copies_[index] = copy_with_probes(recover_graph(program_, id));
    });
  }

  CountsHeader make_header() const {
    CountsHeader header{counts_magic,  counts_version, program_.code_hash(), 0, program_.elf().image_start(),
                        copies_.size()};
    u64 sites = 0;
    for (const FunctionCopy& copy : copies_) {
      header.arcs_size += plans_[copy.function].arcs.size();
      header.counter_count += copy.counter_count;
      sites += plans_[copy.function].target_site_count;
    }
    header.target_slots = std::max(fewest_target_slots, std::bit_ceil(sites * target_slots_per_site));
    // The runtime writes the last byte to make the file long enough.
    header.slab_size = align_up(sizeof(SlabHeader) + header.target_slots * sizeof(TargetCount) +
                                    header.counter_count * sizeof(u64) + 1,
                                slab_alignment);
    return header;
  }

  void write_plan(Linker& linker, CountsHeader& header, u64 size) const {
    u8* const start = linker.output().at(linker.plan_address());
    u8* const functions = start + sizeof header;
    u8* const arcs = functions + copies_.size() * sizeof(CountedFunction);
    CountedFunction function{};
    for (size_t index = 0; index < copies_.size(); ++index) {
      const Bytes own_arcs = plans_[copies_[index].function].arcs.bytes();
      std::ranges::copy(own_arcs, arcs + function.arcs_end);
      function = {program_.functions()[copies_[index].function].address, linker.exposed_entry(index),
                  function.arcs_end + own_arcs.size(), function.counters_end + copies_[index].counter_count};
      store(functions + index * sizeof function, function);
    }
    store(start, header);
    header.plan_hash = hash_of_plan({start, size});
    store(start, header);
  }

  static std::string counts_path(const InstrumentRequest& request, const CountsHeader& header) {
    std::error_code absent;
    fs::path path = fs::absolute(request.counts);
    if (!path.has_filename() || fs::is_directory(path, absent)) {
      path /=
          fmt::format("{}-{:016x}.counts", fs::path(request.binary).filename().string(), header.plan_hash);
    }
    if (!fs::is_directory(path.parent_path(), absent)) {
      warn(request.counts + ": its folder does not exist; make it before the program runs");
    }
    if (path.string().size() >= PATH_MAX) {
      throw Error(request.counts, "the path is too long", "choose a shorter one");
    }
    if (fs::weakly_canonical(path, absent) == fs::weakly_canonical(fs::absolute(request.output), absent)) {
      throw Error(request.counts, "it is the output's path too", "choose another");
    }
    if (fs::exists(path, absent)) {
      const MappedFile existing(path);
      const Bytes bytes = existing.bytes();
      if (!bytes.empty() &&
          (bytes.size() < sizeof header || load<CountsHeader>(bytes.data()).plan_hash != header.plan_hash)) {
        throw Error(request.counts, "it exists and does not hold counts of this build",
                    "remove it or choose another path");
      }
    }
    return path;
  }

  void write_runtime(Linker& linker, const RuntimeImage& runtime, const CountsHeader& header,
                     u64 plan_size) const {
    const u64 address = linker.runtime_address();
    RuntimeSettings settings = runtime.settings;
    settings.image_offset = address - header.image_start;
    settings.target_mask = (header.target_slots - 1) * sizeof(TargetCount);
    settings.header = static_cast<i64>(linker.plan_address() - address);
    settings.path = settings.header + static_cast<i64>(plan_size);
    settings.program_entry = static_cast<i64>(program_.elf().header().e_entry - address);
    std::ranges::copy(runtime.bytes, linker.output().at(address));
    store(linker.output().at(address), settings);
    if (program_.elf().find_segment(PT_INTERP) == nullptr) {
      linker.output().set_entry_point(address +
                                      settings.routines[static_cast<size_t>(RuntimeRoutine::Start)]);
    }
  }

  const Program& program_;
  RewriteSummary& summary_;
  std::vector<bool> stays_;
  std::vector<FunctionPlan> plans_;
  std::vector<FunctionCopy> copies_;
};

}  // namespace

RewriteSummary instrument(const InstrumentRequest& request) {
  RewriteSummary summary;
  check_output_path(request.output, {&request.binary, 1});
  reading(request.binary, damaged_elf_remedy, [&] {
    Program program(request.binary);
    refuse_uncountable_file(program);
    summary.timer.finished("scan the program");
    rewrite_within_reach(program, summary, [&] { Instrumenter(program, summary).instrument(request); });
  });
  return summary;
}

}  // namespace temper
