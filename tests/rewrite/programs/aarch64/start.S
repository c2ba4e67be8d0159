// Stands in for the C library's start files, which have no landing markers, so that BTI can be enforced.
#include "macros.inc"

function _start
  .cfi_undefined x30
  hint 34  // bti c
  mov x29, 0
  mov x30, 0
  mov x5, x0
  ldr x1, [sp]
  add x2, sp, 8
  mov x6, sp
  address x0, main
  mov x3, 0
  mov x4, 0
  bl __libc_start_main
  brk 0
end _start

  .data
  .balign 8
  .globl __dso_handle
  .hidden __dso_handle
__dso_handle:
  .quad __dso_handle
