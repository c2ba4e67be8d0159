// Data among the code, and code that must stay where it is.
#include "macros.inc"

cases reads_table_after_it, fixed_holds_data, fixed_reads_own_pc, fixed_without_unwind_entry, \
      hot_calls_fixed, hot_reads_table_in_padding, hot_reads_typed_table, skips_prefix, table_in_text

// As in OpenSSL. The constants decode as calls and jumps, some into the function, which so need not move.
function reads_table_after_it
  lea .Lconstants(%rip), %rax
  mov (%rax,%rdi,8), %rax
  ret
end reads_table_after_it
.Lconstants:
  .rept 8
    .byte 0xe8, 0xe0, 0xff, 0xff, 0xff, 0xeb, 0xf0, 0x06, 0xe9, 0, 0, 0, 0, 0x0f, 0x84, 0xc3
  .endr

function fixed_holds_data
  lea 1f(%rip), %rax
  movzbl (%rax,%rdi), %eax
  jmp 2f
1:
  .byte 0x06, 0xe8, 1, 2, 3, 4, 0xeb, 0xfe, 0x07, 0xff, 0xff, 0x48, 0xb8, 0xc3, 0x0f, 0xe9
2:
  inc %rax
  ret
end fixed_holds_data

function fixed_reads_own_pc
  call 1f
1:
  .cfi_adjust_cfa_offset 8
  pop %rax
  .cfi_adjust_cfa_offset -8
  add $.Lconstants - 1b, %rax
  movzbl (%rax,%rdi), %eax
  ret
end fixed_reads_own_pc

  .globl fixed_without_unwind_entry
  .type fixed_without_unwind_entry, @function
fixed_without_unwind_entry:
  add $1, %rdi
  and $7, %rdi
  jmp reads_table_after_it
  .size fixed_without_unwind_entry, . - fixed_without_unwind_entry

function hot_calls_fixed
  test $1, %dil
  jz fixed_holds_data
  jmp fixed_without_unwind_entry
end hot_calls_fixed

// What follows this function looks like padding that its entry patch could use, but is read.
function short_before_table
  mov %edi, %eax
  ret
end short_before_table
.Llike_padding:
  .fill 8, 1, 0x90
  .fill 8, 1, 0xcc

function hot_reads_table_in_padding
  lea short_before_table(%rip), %rax
  call *%rax
  lea .Llike_padding(%rip), %rdx
  movzbl (%rdx,%rax), %eax
  ret
end hot_reads_table_in_padding

  .type typed_table, @object
typed_table:
  .rept 4
    .byte 0x55, 0x48, 0x89, 0xe5
  .endr
  .size typed_table, . - typed_table

function hot_reads_typed_table
  lea typed_table(%rip), %rax
  movzbl (%rax,%rdi), %eax
  ret
end hot_reads_typed_table

// Jumps into the middle of an instruction, as glibc does to avoid a lock prefix.
function skips_prefix
  mov %rdi, -8(%rsp)
  test $1, %dil
  jz 1f
  lock
1:
  incq -8(%rsp)
  mov -8(%rsp), %rax
  ret
end skips_prefix

function table_in_text
  and $1, %edi
  lea 1f(%rip), %rdx
  movslq (%rdx,%rdi,4), %rax
  add %rdx, %rax
  jmp *%rax
1:
  .long 2f - 1b, 3f - 1b
2:
  mov $20, %eax
  ret
3:
  mov $30, %eax
  ret
end table_in_text
