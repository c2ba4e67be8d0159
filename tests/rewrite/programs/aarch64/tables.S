// Jump tables in the compilers' forms. Every case adds up registers that are live across the dispatch.
#include "macros.inc"

cases hot_gcc_bytes, hot_gcc_halfwords, hot_gcc_words, hot_clang_bytes, hot_clang_halfwords, hot_clang_words, hot_entry_is_used, hot_no_free_register, hot_calls_outlined_code, hot_bytes_in_records

// A loop over cases x & 7 to 7, half of which lie before the dispatch. The table's address is parked in x9.
.macro switch name, directive, base, unit, gap, dispatch
function \name
  and x1, x0, 7
  address x9, .Ltable\@
  mov x16, 3
  mov x17, 5
  b 9f
  .irp n, 0, 1, 2, 3
1\n:
  eor x0, x16, x0, ror \n + 1
  filler \gap
  b 8f
  .endr
9:
  \dispatch
  .irp n, 4, 5, 6, 7
1\n:
  eor x0, x17, x0, ror \n + 1
  filler \gap
  b 8f
  .endr
8:
  add x1, x1, 1
  cmp x1, 8
  b.lo 9b
  ret
end \name
  .pushsection .rodata
  .balign 4
.Ltable\@:
  .irp label, 10b, 11b, 12b, 13b, 14b, 15b, 16b, 17b
  \directive (\label - \base) / \unit
  .endr
  .popsection
.endm

.macro gcc_bytes
  ldrb w2, [x9, w1, uxtw]
  adr x3, 14f
  add x2, x3, w2, sxtb 2
  br x2
.endm

.macro gcc_halfwords
  mov w2, w1
  ldrh w2, [x9, w2, uxtw 1]
  adr x3, 14f
  add x2, x3, w2, sxth 2
  br x2
.endm

.macro gcc_words
  mov w3, w1
  mov x2, x9
  ldr w2, [x2, w3, uxtw 2]
  adr x3, 14f
  add x2, x3, w2, sxtw 2
  br x2
.endm

.macro clang_bytes
  adr x10, 10b
  ldrb w11, [x9, x1]
  add x10, x10, x11, lsl 2
  add x16, x16, 1
  br x10
.endm

.macro clang_halfwords
  mov x12, x1
  adr x10, 10b
  ldrh w11, [x9, x12, lsl 1]
  add x10, x10, x11, lsl 2
  mov x12, 9
  add x17, x17, x12
  br x10
.endm

.macro clang_words
  adr x10, 9b
  ldrsw x11, [x9, x1, lsl 2]
  add x10, x10, x11
  br x10
.endm

.macro entry_is_used
  adr x10, 10b
  ldrb w11, [x9, x1]
  add x10, x10, x11, lsl 2
  eor x0, x0, x11
  br x10
.endm

.macro no_free_register
  adr x10, 10b
  ldrb w16, [x9, x1]
  add x10, x10, x16, lsl 2
  adr x17, 10b
  sub x17, x10, x17
  br x10
.endm

switch hot_gcc_bytes, .byte, 14b, 4, 100, gcc_bytes
switch hot_gcc_halfwords, .hword, 14b, 4, 2000, gcc_halfwords
switch hot_gcc_words, .word, 14b, 4, 8, gcc_words
switch hot_clang_bytes, .byte, 10b, 4, 120, clang_bytes
switch hot_clang_halfwords, .hword, 10b, 4, 20000, clang_halfwords
switch hot_clang_words, .word, 9b, 1, 8, clang_words
switch hot_entry_is_used, .byte, 10b, 4, 8, entry_is_used
switch hot_no_free_register, .byte, 10b, 4, 8, no_free_register

// Label differences in records of two bytes, whose second field is referred to as well.
function hot_bytes_in_records
  ubfiz x1, x0, 1, 2
  address x8, .Lrecords + 1
  ldrb w0, [x8, x1]
  address x9, .Lrecords
  adr x10, 1f
  ldrsb x11, [x9, x1]
  add x10, x10, x11
  br x10
  .irp n, 1, 2, 3, 4
\n:
  eor x0, x0, x0, lsl \n
  .endr
  ret
end hot_bytes_in_records

  .pushsection .rodata
.Lrecords:
  .byte 4b - 1b, 1, 3b - 1b, 3, 2b - 1b, 5, 0, 7
  .popsection

// A compiler's outlined code reads registers that are not arguments.
function hot_calls_outlined_code
  enter
  and x1, x0, 1
  address x9, 3f
  adr x10, 1f
  ldrb w11, [x9, x1]
  add x10, x10, x11, lsl 2
  add x12, x0, 77
  br x10
1:
  add x0, x0, 1000
2:
  bl outlined
  leave
end hot_calls_outlined_code

function outlined
  add x0, x0, x12
  ret
end outlined

  .section .rodata
3:
  .byte (2b - 1b) / 4, 0
