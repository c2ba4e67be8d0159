// Gives each thread of an instrumented program a slab of the counts file. This runs at any point in someone
// else's process, so it uses no library, no errno and no lock that could wait, and keeps no descriptor open.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "runtime/counts_format.h"
#include "runtime/layout.h"

#ifdef __aarch64__
#include "runtime/aarch64.h"
#else
#include "runtime/x86_64.h"
#endif

extern "C" [[gnu::visibility("hidden")]] const temper::RuntimeSettings temper_settings;

namespace temper {
namespace {

// Wiped by a fork. Its slab follows it.
struct ThreadPage {
  std::uint64_t negated_thread_pointer;
  std::atomic<long> thread_id;  // in a list by thread pointer: the process id, or 0 if that is not asked for
  ThreadPage* next;
  // In the first page, which is not wiped: the latest slab, for threads that cannot open the file.
  long latest_slab;
};

// Wiped by a fork.
struct ProcessPage {
  std::atomic<ThreadPage*> threads;
  std::atomic<std::uint64_t> next_slab;
  std::atomic<bool> has_warned;
  // Nothing is really wiped, so only the process id shows a fork.
  std::atomic<bool> asks_for_id;
  std::array<std::atomic<ThreadPage*>, 1 << TEMPER_THREAD_HASH_BITS> lists;
  std::atomic<ThreadPage*> next_to_ask;
};

static_assert(offsetof(ProcessPage, asks_for_id) == TEMPER_PROCESS_ASKS_FOR_ID);
static_assert(offsetof(ProcessPage, lists) == TEMPER_PROCESS_LISTS);

template <typename T>
long address_of(const T* pointer) {
  return reinterpret_cast<long>(pointer);
}

template <typename T>
T& at(long address) {
  return *reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): from the kernel or the linker
}

long from_image(long offset) { return address_of(&temper_settings) + offset; }
ProcessPage& process() { return at<ProcessPage>(from_image(TEMPER_PROCESS_PAGE)); }
ThreadPage& first_thread_page() { return at<ThreadPage>(from_image(TEMPER_THREAD_PAGE)); }
const CountsHeader& header() { return at<CountsHeader>(from_image(temper_settings.header)); }
const char* counts_path() { return &at<char>(from_image(temper_settings.path)); }

void print(const char* text) {
  long size = 0;
  while (text[size] != 0) ++size;
  system_call(SYS_write, STDERR_FILENO, address_of(text), size);
}

void warn(const char* problem) {
  if (process().has_warned.exchange(true)) return;
  print("temper: warning: ");
  print(counts_path());
  print(problem);
}

// Racing processes write the same bytes, in order, so the file is whole once its last byte is there.
const char* prepare_file(long file) {
  const long size =
      sizeof(CountsHeader) + header().function_count * sizeof(CountedFunction) + header().arcs_size;
  CountsHeader found;  // clearing all of it would call memset
  found.magic = found.plan_hash = 0;
  const long got = system_call(SYS_pread64, file, address_of(&found), sizeof found, 0);
  if (got != 0 && (found.magic != counts_magic || found.plan_hash != header().plan_hash)) {
    return ": it holds something other than this program's counts, so nothing is counted; move it away\n";
  }
  if (system_call(SYS_lseek, file, 0, SEEK_END) >= size) return nullptr;
  for (long done = 0; done < size;) {
    const long written = system_call(SYS_pwrite64, file, address_of(&header()) + done, size - done, done);
    if (written <= 0) return ": cannot write it, so nothing is counted; make room on the disk\n";
    done += written;
  }
  return nullptr;
}

// Growing a file past the limit would end the program with a signal.
bool is_within_size_limit(std::uint64_t size) {
  rlimit limit{};
  return system_call(SYS_getrlimit, RLIMIT_FSIZE, address_of(&limit)) != 0 || size <= limit.rlim_cur;
}

// A lock on the open file marks the slab as taken. The mapping keeps the lock after the descriptor is closed,
// and the kernel drops it however the process ends.
bool map_free_slab(long file, long address) {
  const long size = header().slab_size;
  for (;;) {
    const long offset = header().first_slab + process().next_slab++ * size;
    const flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1, .l_pid = 0};
    const long locked = system_call(SYS_fcntl, file, F_OFD_SETLK, address_of(&lock));
    if (locked == -EAGAIN || locked == -EACCES) continue;
    return locked == 0 && is_within_size_limit(offset + size) &&
           system_call(SYS_pwrite64, file, address_of(""), 1, offset + size - 1) == 1 &&
           system_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                       offset) == address;
  }
}

// Returns the problem, if there is one.
const char* map_slab(long address) {
  if (!is_within_size_limit(header().first_slab)) {
    return ": it would pass the file size limit; raise ulimit -f\n";
  }
  const long file =
      system_call(SYS_openat, AT_FDCWD, address_of(counts_path()), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return ": cannot open it, so nothing is counted; check its folder and permissions\n";
  const char* problem = prepare_file(file);
  if (problem == nullptr && !map_free_slab(file, address)) {
    problem = ": cannot lock, extend or map it, so nothing is counted; keep it on a local disk with room\n";
  }
  system_call(SYS_close, file);
  return problem;
}

// A process that has dropped its privileges or changed its root still has the slabs from before.
bool share_latest_slab(long address) {
  const long latest = first_thread_page().latest_slab;
  if (latest == 0 || system_call(SYS_mremap, latest, 0, header().slab_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                                 address) != address) {
    return false;
  }
  at<SlabHeader>(address).was_shared = 1;
  return true;
}

ThreadPage* new_thread_page(long thread_id, std::atomic<ThreadPage*>& list) {
  const long address = system_call(SYS_mmap, 0, TEMPER_PAGE + header().slab_size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  system_call(SYS_madvise, address, TEMPER_PAGE, MADV_WIPEONFORK);
  system_call(SYS_madvise, address_of(&process()), TEMPER_PAGE, MADV_WIPEONFORK);
  const long slab = address + TEMPER_PAGE;
  if (const char* problem = map_slab(slab); problem == nullptr) {
    first_thread_page().latest_slab = slab;
    // Reading ahead would fill the holes of a sparse file.
    system_call(SYS_madvise, slab, header().slab_size, MADV_RANDOM);
  } else if (!share_latest_slab(slab)) {
    warn(problem);
  }
  auto& page = at<ThreadPage>(address);
  page.thread_id = thread_id;
  page.next = list;
  while (!list.compare_exchange_weak(page.next, &page)) {
  }
  return &page;
}

// Asks after only a few threads, from where the last search stopped, or starting many would take quadratic
// time.
ThreadPage* reuse_thread_page(long thread_id) {
  constexpr int most_asked = 16;
  const long process_id = system_call(SYS_getpid);
  ThreadPage* const first = process().next_to_ask != nullptr ? process().next_to_ask : process().threads;
  ThreadPage* page = first;
  for (int asked = 0; page != nullptr && asked < most_asked && (asked == 0 || page != first); ++asked) {
    ThreadPage* const next = page->next != nullptr ? page->next : process().threads.load();
    process().next_to_ask = next;
    long owner = page->thread_id;
    const bool is_free = owner == thread_id || system_call(SYS_tgkill, process_id, owner, 0) == -ESRCH;
    if (is_free && page->thread_id.compare_exchange_strong(owner, thread_id)) return page;
    page = next;
  }
  return nullptr;
}

ThreadPage* page_by_thread_id() {
  const long thread_id = system_call(SYS_gettid);
  ThreadPage* page = reuse_thread_page(thread_id);
  return page != nullptr ? page : new_thread_page(thread_id, process().threads);
}

// qemu-user accepts any advice, even none that exists, and follows little of it.
bool wipes_on_fork() {
  return system_call(SYS_madvise, address_of(&process()), TEMPER_PAGE, MADV_WIPEONFORK) == 0 &&
         system_call(SYS_madvise, address_of(&process()), TEMPER_PAGE, -1) != 0;
}

// A thread that gets a finished one's stack, and so its thread pointer, takes over its page unnoticed. No
// other may have it.
ThreadPage* page_by_thread_pointer(std::uint64_t pointer) {
  if (!wipes_on_fork()) process().asks_for_id = true;
  const long process_id = process().asks_for_id ? system_call(SYS_getpid) : 0;
  const std::uint64_t hash = (pointer ^ pointer >> TEMPER_THREAD_HASH_FOLD) >> TEMPER_THREAD_HASH_SHIFT;
  std::atomic<ThreadPage*>& list = process().lists[hash % process().lists.size()];
  for (ThreadPage* page = list; page != nullptr; page = page->next) {
    if (page->negated_thread_pointer == -pointer && page->thread_id == process_id) return page;
  }
  return new_thread_page(process_id, list);
}

}  // namespace

extern "C" void temper_attach_thread(std::uint64_t thread_pointer) {
  ThreadPage* page =
      threads_inherit_counter_base ? page_by_thread_id() : page_by_thread_pointer(thread_pointer);
  if (page == nullptr || !set_counter_base(address_of(page) - address_of(&first_thread_page()))) {
    warn(
        ": a thread cannot get counters of its own, so its counts are lost; raise ulimit -v or use Linux "
        "5.9\n");
    page = &first_thread_page();
    if (!threads_inherit_counter_base) set_counter_base(0);
  }
  page->negated_thread_pointer = -thread_pointer;
}

}  // namespace temper
