// Branches and operands that are hard to move, and jump tables in shapes that a compiler emits only at times.
#include "macros.inc"

cases short_only_branches, hot_operand_before_immediate, hot_long_and_short, hot_shared_table, \
      hot_adjacent_tables, hot_base_has_other_use, hot_prefixed_branches, jump_into_sled

// These have no long form, so the function need not move.
function short_only_branches
  xor %eax, %eax
  mov %rdi, %rcx
  jrcxz 3f
1:
  add %rcx, %rax
  cmp $9, %rcx
  jb 2f
  .fill 100, 1, 0x90
2:
  loop 1b
3:
  ret
end short_only_branches

function hot_operand_before_immediate
  movl $0x11223344, .Lword(%rip)
  addw $0x101, .Lword(%rip)
  xorb $0x55, .Lword + 1(%rip)
  imul $77, .Lword(%rip), %eax
  pshufd $0x1b, .Lvector(%rip), %xmm0
  movd %xmm0, %edx
  add %edx, %eax
  cmpl $5, .Lword(%rip)
  adc %rdi, %rax
  ret
end hot_operand_before_immediate

// Blocks of every size up to the reach of a short branch, so that any layout has branches near the limit.
function hot_long_and_short
  xor %eax, %eax
  .set size, 0
  .rept 45
    bt $size % 4, %edi
    jc 1f
    .rept size
      inc %rax
    .endr
1:
    rol %rax
    .set size, size + 1
  .endr
  ret
end hot_long_and_short

.macro dispatch table, index
  lea \table(%rip), %rdx
  movslq (%rdx,\index,4), %rax
  add %rdx, %rax
  notrack jmp *%rax
.endm

// Both parts jump through one table, whose last entry is the function's end.
function hot_shared_table
  cmp $3, %rdi
  ja hot_shared_table.cold
  dispatch .Lshared, %rdi
.Lshared_0:
  mov $10, %eax
  ret
.Lshared_1:
  mov $11, %eax
  ret
.Lshared_end:
end hot_shared_table

.section .text.unlikely, "ax", @progbits
  .type hot_shared_table.cold, @function
hot_shared_table.cold:
  .cfi_startproc
  shr $2, %rdi
  dispatch .Lshared, %rdi
.Lshared_cold:
  lea 12(%rdi), %eax
  ret
end hot_shared_table.cold
.text

// Neither has a bounds check, and the second's entries would pass for more of the first's.
function hot_adjacent_tables
  mov %edi, %ecx
  shr $2, %ecx
  xor %esi, %esi
  dispatch .Louter, %rcx
.Louter_1:
  add $100, %esi
.Louter_0:
  and $1, %edi
  dispatch .Linner, %rdi
.Linner_0:
  inc %esi
.Linner_1:
  mov %esi, %eax
  ret
end hot_adjacent_tables

// The register that holds the table's address also reaches the data beside it.
function hot_base_has_other_use
  and $1, %edi
  dispatch .Lwith_data, %rdi
.Lwith_data_0:
  mov -4(%rdx), %eax
  ret
.Lwith_data_1:
  lea .Lword(%rip), %rax
  sub %rdx, %rax
  ret
end hot_base_has_other_use

function hot_prefixed_branches
  mov %rdi, %rax
  cmp $2, %rdi
  .byte 0x3e  // a branch hint
  jb 1f
  cmp $6, %rdi
  bnd jb 2f
  .byte 0x67  // as a linker pads a call that it has relaxed
  call hot_operand_before_immediate
2:
  inc %rax
  bnd jmp 1f
  ud2
1:
  rep ret
end hot_prefixed_branches

// The target is computed from a label, with no table.
function jump_into_sled
  xor %eax, %eax
  lea 1f(%rip), %rdx
  lea (%rdx,%rdi,2), %rdx
  jmp *%rdx
1:
  .rept 16
    inc %eax
  .endr
  ret
end jump_into_sled

.section .rodata
.balign 16
.Lvector:
  .long 1, 2, 3, 4
.Lshared:
  .long .Lshared_0 - .Lshared, .Lshared_1 - .Lshared, .Lshared_cold - .Lshared, .Lshared_0 - .Lshared
  .long .Lshared_end - .Lshared
.Louter:
  .long .Louter_0 - .Louter, .Louter_1 - .Louter, .Louter_0 - .Louter, .Louter_1 - .Louter
.Linner:
  .long .Linner_0 - .Linner, .Linner_1 - .Linner
  .long 0x5eed
.Lwith_data:
  .long .Lwith_data_0 - .Lwith_data, .Lwith_data_1 - .Lwith_data

.data
.Lword:
  .long 0
