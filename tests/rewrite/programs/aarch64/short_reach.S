// Branches and addresses that are in reach where they stand, and not in a copy.
#include "macros.inc"

cases hot_test_branches, hot_flag_branches, hot_literals, hot_pointers, fixed_inline_data, hot_always

  .bss
  .skip 2 << 20
  .text

.macro near_branches name, first, second, third, bytes
function \name
  mov x1, x0
  mov x2, 3
1:
  cmp x1, 2
  \first 2f
  filler \bytes
2:
  \second 3f
  filler \bytes
3:
  \third 4f
  filler \bytes
4:
  ror x0, x0, 7
  subs x2, x2, 1
  b.eq 5f
  b 1b
5:
  ret
end \name
.endm

near_branches hot_test_branches, "tbz x1, 0,", "tbnz x1, 2,", "tbz x1, 40,", 30000
#ifdef __PIE__  // once is enough
near_branches hot_flag_branches, b.hi, "cbz x1,", "cbnz w1,", 560000
#else
near_branches hot_flag_branches, b.hi, "cbz x1,", "cbnz w1,", 8
#endif

function hot_literals
  mov x16, 5
  mov x17, 7
  ldr w1, 1f
  ldrsw x2, 1f
  ldr x3, 2f
  ldr xzr, 2f
  prfm pldl1keep, 1f
  ldr s0, 1f
  ldr d1, 2f
  ldr q2, 1f
  adr x4, 2f
  ldr x4, [x4]
  fmov w5, s0
  fmov x6, d1
  mov x7, v2.d[1]
  .irp n, 1, 2, 3, 4, 5, 6, 7, 16, 17
  eor x0, x\n, x0, ror 5
  .endr
  ret
end hot_literals
  .balign 16
1:
  .word 0x87654321
2:
  .word 1, 2, 3

// Each function's address is taken in two ways, and compared.
.macro same_as_in_data name
  address x2, \name\()_in_data
  ldr x2, [x2]
  cmp x1, x2
  cinc x0, x0, eq
  blr x1
.endm

function hot_pointers
  enter
  adr x1, hot_by_adr
  same_as_in_data hot_by_adr
  adrp x3, hot_by_parts
  tbz x0, 0, 1f
  add x1, x3, :lo12:hot_by_parts
  mov x3, 0
  b 2f
1:
  add x3, x3, :lo12:hot_by_parts
  mov x1, x3
2:
  same_as_in_data hot_by_parts
  adrp x1, hot_by_spilled_page
  fmov d0, x1
  fmov x3, d0
  add x1, x3, :lo12:hot_by_spilled_page
  same_as_in_data hot_by_spilled_page
#ifndef __PIE__
  ldr x1, =hot_by_pool
  same_as_in_data hot_by_pool
  movz x1, :abs_g1:hot_by_moves
  movk x1, :abs_g0_nc:hot_by_moves
  same_as_in_data hot_by_moves
#endif
  leave
end hot_pointers
  .ltorg

.macro pointed_at name
  .balign 4096
  nop
function \name
  add x0, x0, x0, lsl 1
  ret
end \name
  .pushsection .data
  .balign 8
\name\()_in_data:
  .quad \name
  .popsection
.endm

pointed_at hot_by_adr
pointed_at hot_by_parts
pointed_at hot_by_spilled_page
#ifndef __PIE__
pointed_at hot_by_pool
pointed_at hot_by_moves
#endif

// The data looks like a call to a function that moves.
function fixed_inline_data
  ldr w1, 1f
  add x0, x0, x1
  ret
1:
  .word 0x94000001
end fixed_inline_data

function hot_always
  cmp x0, 2
  b.al 1f
  add x0, x0, 100
1:
  b.nv 2f
  add x0, x0, 200
2:
  ret
end hot_always
