// State that added code must leave alone: flags, the red zone, and registers that a callee happens not to use.
#include "macros.inc"

cases hot_flags_across_branches, hot_carry_around_loop, hot_every_flag, hot_flags_through_table, \
      hot_flags_across_calls, hot_red_zone, hot_registers_across_call, hot_direction_flag, hot_shift_by_zero

// Leaves flags that depend on %rdi, overflow and carry among them.
.macro set_flags
  mov %rdi, %rdx
  shl $61, %rdx
  add %rdx, %rdx
.endm

.macro return_flags
  seto %al
  lahf
  and $0xc501, %eax
  ret
.endm

function hot_flags_across_branches
  mov $1, %eax
  cmp $2, %rdi
  je 1f
  jl 2f
  jp 3f
  ret
1:
  mov $2, %eax
2:
  adc $10, %eax
3:
  sbb $100, %eax
  ret
end hot_flags_across_branches

// `dec` writes every flag but the carry.
function hot_carry_around_loop
  lea 3(%rdi), %rcx
  movabs $0x9000000000000001, %rdx
  xor %eax, %eax
1:
  adc %rdx, %rax
  dec %rcx
  jz 2f
  inc %rsi
  jmp 1b
2:
  adc $0, %rax
  ret
end hot_carry_around_loop

function hot_every_flag
  set_flags
  jo 1f
  js 2f
  jmp 1f
2:
  nop
1:
  return_flags
end hot_every_flag

function hot_flags_through_table
  mov %edi, %ecx
  and $1, %ecx
  lea .Ltable(%rip), %rsi
  movslq (%rsi,%rcx,4), %rcx
  add %rsi, %rcx
  set_flags
  jmp *%rcx
.Lfirst:
  cmc
.Lsecond:
  return_flags
end hot_flags_through_table

function hot_takes_and_returns_flags
  jc 1f
  lea 0x1000(%rdi), %rsi
1:
  cmc
  ret
end hot_takes_and_returns_flags

function hot_flags_across_calls
  set_flags
  call hot_takes_and_returns_flags
  jz 1f
  call hot_takes_and_returns_flags
1:
  return_flags
end hot_flags_across_calls

// Flags are live too, so added code has something to save.
function hot_red_zone
  mov $-16, %rcx
1:
  lea (%rdi,%rcx), %rax
  mov %rax, (%rsp,%rcx,8)
  inc %rcx
  jnz 1b
  lea 2f(%rip), %rdx
  mov $-16, %rcx
  xor %eax, %eax
  jmp *%rdx
2:
  rcl $3, %rax
  adc (%rsp,%rcx,8), %rax
  inc %rcx
  jnz 2b
  ret
end hot_red_zone

function hot_uses_no_register
  cmp $2, %rdi
  jb 1f
  add $0x1000, %rdi
1:
  ret
end hot_uses_no_register

// As GCC's -fipa-ra does, keeps values in registers that the ABI would let the callee destroy.
function hot_registers_across_call
  .irp register, rax, rcx, rdx, rsi, r8, r9, r10, r11
    lea 1(%rdi,%rdi,2), %\register
  .endr
  movq %rdi, %xmm0
  movq %rdi, %xmm15
  call hot_uses_no_register
  .irp register, rcx, rdx, rsi, r8, r9, r10, r11, rdi
    lea (%\register,%rax,2), %rax
  .endr
  paddq %xmm15, %xmm0
  movq %xmm0, %rdx
  add %rdx, %rax
  ret
end hot_registers_across_call

function hot_direction_flag
  lea -16(%rsp), %rsi
  std
  test $1, %dil
  jz 1f
  lodsb
1:
  lodsb
  cld
  mov %rsp, %rax
  sub %rsi, %rax
  ret
end hot_direction_flag

// A shift by %cl writes the flags only if %cl is not zero, and so does a repeated comparison.
function hot_shift_by_zero
  xor %ecx, %ecx
  set_flags
  jz 1f
  nop
1:
  shl %cl, %rdx
  jc 2f
  nop
2:
  repe cmpsb
  return_flags
end hot_shift_by_zero

.section .rodata
.balign 4
.Ltable:
  .long .Lfirst - .Ltable, .Lsecond - .Ltable
