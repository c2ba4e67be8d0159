#pragma once

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>

namespace temper {

inline constexpr bool threads_inherit_counter_base = true;

// Returns a negated errno on failure.
inline long system_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

inline bool may_write_segment_base() {
  const long file =
      system_call(SYS_openat, AT_FDCWD, reinterpret_cast<long>("/proc/self/auxv"), O_RDONLY | O_CLOEXEC);
  Elf64_auxv_t entry{};
  while (system_call(SYS_read, file, reinterpret_cast<long>(&entry), sizeof entry) > 0) {
    if (entry.a_type == AT_HWCAP2) break;
  }
  system_call(SYS_close, file);
  return entry.a_type == AT_HWCAP2 && (entry.a_un.a_val & HWCAP2_FSGSBASE) != 0;
}

// The kernel refuses a negative base, which a program loaded above its own mappings needs.
inline bool set_counter_base(long distance) {
  if (system_call(SYS_arch_prctl, ARCH_SET_GS, distance) == 0) return true;
  if (!may_write_segment_base()) return false;
  asm volatile("wrgsbase %0" : : "r"(distance) : "memory");
  return true;
}

}  // namespace temper
