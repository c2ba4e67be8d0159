#include "macros.inc"

cases hot_fetch_add, hot_compare_and_swap, hot_swap_pair, fixed_scattered

  .data
  .balign 16
cell:
  .quad 0, 0
  .text

function hot_fetch_add
  address x1, cell
1:
  ldaxr x2, [x1]
  add x2, x2, x0
  stlxr w3, x2, [x1]
  cbnz w3, 1b
  mov x0, x2
  ret
end hot_fetch_add

function hot_compare_and_swap
  address x1, cell
1:
  ldaxr x2, [x1]
  tbnz x0, 3, 2f
  cmp x0, 1
  b.eq 2f
  stlxr w3, x0, [x1]
  cbnz w3, 1b
2:
  mov x0, x2
  ret
end hot_compare_and_swap

// The store is on the rare path, and a return follows it directly.
function hot_swap_pair
  address x1, cell
  mov x4, x0
  ldxp x0, x2, [x1]
  tbz x4, 2, 1f
  stxp w3, x0, x2, [x1]
  ret
1:
  clrex
  ret
end hot_swap_pair

function fixed_scattered
  address x1, cell
1:
  ldxr x2, [x1]
  cbnz x0, 2f
  ret
2:
  stxr w3, x0, [x1]
  cbnz w3, 1b
  mov x0, x2
  ret
end fixed_scattered
