#include "base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <optional>

namespace temper {
namespace {

tbb::task_arena& arena() {
  static tbb::task_arena shared;
  return shared;
}

}  // namespace

void parallel_for(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count == 1) return body(0);
  arena().execute([&] { tbb::parallel_for(size_t{0}, count, body); });
}

size_t thread_count() { return arena().max_concurrency(); }

void set_thread_count(size_t count) {
  // Without this, oneTBB starts no more threads than there are CPUs.
  static std::optional<tbb::global_control> limit;
  limit.emplace(tbb::global_control::max_allowed_parallelism, count);
  arena().terminate();
  arena().initialize(static_cast<int>(count));
}

}  // namespace temper
