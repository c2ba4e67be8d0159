// Traps that a signal handler steps over.
#include "macros.inc"

cases hot_traps_if_odd, hot_goes_on_after_trap, traps_at_once, keeps_x16_over_trap

function hot_traps_if_odd
  tbz x0, 0, 1f
  add x0, x0, 10
  brk 0xf000
1:
  add x0, x0, 100
  ret
end hot_traps_if_odd

function hot_goes_on_after_trap
  filler 12
  brk 0xf000
  add x0, x0, 100
  ret
end hot_goes_on_after_trap

function traps_at_once
  brk 0xf000
  filler 12
  ret
end traps_at_once

function keeps_x16_over_trap
  mov x16, 50
  tbz x0, 0, 1f
  add x0, x0, 10
1:
  brk 0xf000
  add x0, x0, x16
  ret
end keeps_x16_over_trap
