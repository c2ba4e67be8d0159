// Functions whose first five bytes cannot simply be overwritten with a jump.
#include "macros.inc"

cases entered_at_third_byte, hot_jumps_into_neighbour, never_trained, loops_to_second_byte, \
      calls_at_once_from_c, two_bytes, three_bytes, four_bytes, hot_calls_tiny, falls_into_next, \
      hot_fallen_into, has_inner_symbol, inner_symbol, hot_with_endbr, hot_calls_inner_label, \
      table_leads_to_second_byte

// As glibc's mempcpy jumps to memcpy+3.
function entered_at_third_byte
  mov %rdi, %rax
.Lthird_byte:
  add $1000, %rax
  ret
end entered_at_third_byte

function hot_jumps_into_neighbour
  lea 7(%rdi,%rdi), %rax
  add $100, %rax
  jmp .Lthird_byte
end hot_jumps_into_neighbour

function never_trained
  cmp $4, %rdi
  jae untrained_jumper
  jmp entered_only_by_untrained
end never_trained

function entered_only_by_untrained
  mov %edi, %eax
.Lsecond_byte:
  imul $12345, %rax, %rax
  ret
end entered_only_by_untrained

function untrained_jumper
  lea 9(%rdi), %rax
  jmp .Lsecond_byte
end untrained_jumper

function loops_to_second_byte
  xor %eax, %eax
1:
  add %rdi, %rax
  dec %rdi
  jns 1b
  ret
end loops_to_second_byte

// The return address lies within the first five bytes.
function calls_at_once
  push %rbx
  .cfi_adjust_cfa_offset 8
  call *%rsi
  pop %rbx
  .cfi_adjust_cfa_offset -8
  inc %rax
  ret
end calls_at_once

function calls_at_once_from_c
  lea three_bytes(%rip), %rsi
  jmp calls_at_once
end calls_at_once_from_c

function two_bytes
  xchg %eax, %edi
  ret
end two_bytes

function three_bytes
  mov %edi, %eax
  ret
end three_bytes

function four_bytes
  lea 1(%rdi), %eax
  ret
end four_bytes

function hot_calls_tiny
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbx, -16
  call three_bytes
  mov %rax, %rbx
  call four_bytes
  add %rbx, %rax
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
end hot_calls_tiny

function falls_into_next
  add $0x1000, %rdi
end falls_into_next

function hot_fallen_into
  lea 0x200(%rdi), %rax
  ret
end hot_fallen_into

function has_inner_symbol
  inc %edi
  .globl inner_symbol
inner_symbol:
  lea 0x300(%rdi), %rax
  ret
end has_inner_symbol

function hot_with_endbr
  endbr64
  lea 0x400(%rdi), %rax
  ret
end hot_with_endbr

function hot_calls_inner_label
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  mov %rdi, %rax
  call .Lthird_byte
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  ret
end hot_calls_inner_label

function table_leads_to_second_byte
  xor %eax, %eax
.Lagain:
  add %rdi, %rax
  shr %rdi
  mov %edi, %ecx
  and $1, %ecx
  lea .Ltable(%rip), %rdx
  movslq (%rdx,%rcx,4), %rcx
  add %rdx, %rcx
  jmp *%rcx
.Ldone:
  ret
end table_leads_to_second_byte

.section .rodata
.balign 4
.Ltable:
  .long .Ldone - .Ltable, .Lagain - .Ltable
