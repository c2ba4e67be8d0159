// Functions take their argument in %rdi and return a value in %rax. None is aligned unless it says so.
.macro function name
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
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

.section .note.GNU-stack, "", @progbits
.text
