#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>

namespace temper {

// Calls body(0) ... body(count - 1) on the worker threads, and rethrows an exception that one throws.
void parallel_for(size_t count, absl::FunctionRef<void(size_t)> body);

// The number of threads that parallel_for uses: by default, the CPUs that the process may run on.
size_t thread_count();
void set_thread_count(size_t count);

}  // namespace temper
