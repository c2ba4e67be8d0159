#include "report/bulk_text.h"

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>

#include "base/error.h"
#include "base/parallel.h"

namespace temper::report {

void make_text_in_order(size_t count, absl::FunctionRef<void(size_t, BulkText&)> make,
                        absl::FunctionRef<void(std::string_view)> use) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::condition_variable turn_changed;
  size_t turn = 0;
  std::exception_ptr failure;
  parallel_for(thread_count(), [&](size_t) {
    BulkText text;
    try {
      for (size_t i = next++; i < count; i = next++) {
        text.clear();
        make(i, text);
        std::unique_lock lock(mutex);
        turn_changed.wait(lock, [&] { return turn == i || failure; });
        if (failure) return;
        use(text.view());
        ++turn;
        turn_changed.notify_all();
      }
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
      turn_changed.notify_all();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void print_bulk(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw errno_error("standard output", "write to it", "check where it goes");
  }
}

}  // namespace temper::report
