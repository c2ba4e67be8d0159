// Functions take their argument, and return a value, in x0.
.macro function name
  .globl \name
  .type \name, %function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro enter
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
.endm

.macro leave
  .cfi_remember_state
  ldp x29, x30, [sp], 16
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_restore_state
.endm

.macro address register, symbol
  adrp \register, \symbol
  add \register, \register, :lo12:\symbol
.endm

// So many bytes of `add x0, x0, 1`.
.macro filler bytes
  .rept (\bytes) / 4
  add x0, x0, 1
  .endr
.endm

// Lists the functions that driver.c calls.
.macro cases names:vararg
  .pushsection .data
  .balign 8
  .globl cases
cases:
  .quad \names, 0
  .popsection
.endm

.section .note.GNU-stack, "", %progbits
.text
.balign 4
