// 140 MiB of code in functions that call each other. The bulk of each is reachable, but is never run.
#include "macros.inc"

cases hot_0, hot_70, hot_139

.macro link number, callee
  .section .text.\number, "ax"
  .balign 4
function hot_\number
  enter
  add x16, x0, \number
  tbnz x0, 63, 2f
  tbz x0, 2, 1f
  lsl x16, x16, 1
1:
  and x0, x16, 0xffff
  .if \number % 10 != 9
  bl hot_\callee
  .endif
  add x0, x0, 1
  leave
2:
  .fill 1 << 18, 4, 0x91000400  // add x0, x0, 1
  b 1b
end hot_\number
.endm

  .altmacro
  number = 0
  .rept 140
  link %number, %((number + 131) % 140)
  number = number + 1
  .endr
