// The sequences of Cortex-A53 errata 843419 and 835769, at every offset in a page. The linker breaks those that
// fall badly here; in a copy, others would.
#include "macros.inc"

cases hot_page_sequences, hot_multiplies

  .data
  .balign 8
values:
  .quad 3, 5
  .text

function hot_page_sequences
  mov x16, x0
  .rept 1100
  adrp x1, values
  ldr x2, [sp]
  ldr x3, [x1, :lo12:values]
  adrp x4, values + 8
  ldr x2, [sp]
  nop
  eor x16, x3, x16, ror 1
  ldr x3, [x4, :lo12:values + 8]
  add x16, x16, x3
  .endr
  mov x0, x16
  ret
end hot_page_sequences

function hot_multiplies
  address x1, values
  mov x3, 7
  ldr x2, [x1]
  nop
  madd x0, x0, x3, x3
  ldr x4, [x1, 8]
  b 1f
1:
  msub x0, x0, x3, x2
  ldr x2, [x1]
  madd x0, x0, x3, x4
  ret
end hot_multiplies
