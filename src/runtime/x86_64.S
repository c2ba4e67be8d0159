// The routines that probes call. Each leaves every register and flag as it was.
#include "runtime/layout.h"

#define SYS_arch_prctl 158
#define ARCH_SET_FS 0x1002
#define TARGETS (TEMPER_SLAB + 16)
#define MOST_PROBES 64

.macro save register
  push %\register
  .cfi_adjust_cfa_offset 8
.endm

.macro restore register
  pop %\register
  .cfi_adjust_cfa_offset -8
.endm

  .section .text.settings, "ax"
  .globl temper_settings
  .hidden temper_settings
temper_settings:
  .long check_thread - temper_settings, count_target - temper_settings, start - temper_settings, 0
  .long temper_eh_frame_start - temper_settings, temper_eh_frame_end - temper_settings
  .org TEMPER_SETTINGS_SIZE

// A new thread inherits its creator's GS base, and so finds another's thread pointer in the thread page.
// After a fork the page is wiped. The page holds the pointer negated, so that lea can compare.
check_thread:
  .cfi_startproc
  save rcx
  save rax
  mov %fs:0, %rcx
  mov %gs:temper_settings + TEMPER_THREAD_PAGE(%rip), %rax
  lea (%rax, %rcx), %rcx
  jrcxz 1f
  call attach
1:
  restore rax
  restore rcx
  ret
  .cfi_endproc

attach:
  .cfi_startproc
  save rbp
  .cfi_offset rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  pushf
  .irp register, rdx, rsi, rdi, r8, r9, r10, r11
  push %\register
  .endr
  and $-16, %rsp
  cld
  mov %fs:0, %rdi
  call temper_attach_thread
  lea -64(%rbp), %rsp
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx
  pop %\register
  .endr
  popf
  pop %rbp
  .cfi_def_cfa rsp, 8
  .cfi_restore rbp
  ret
  .cfi_endproc

// Above the return address are the site and the target.
  .p2align 6
count_target:
  .cfi_startproc
  save rax
  lahf
  seto %al
  save rax
  save rcx
  save rdx
  lea temper_settings(%rip), %rax
  mov 48(%rsp), %rdx
  sub %rax, %rdx
  add TEMPER_SETTING_IMAGE_OFFSET(%rax), %rdx
  cmp TEMPER_SETTING_IMAGE_OFFSET(%rax), %rdx
  jae 1f
  mov 40(%rsp), %rcx
  shl $32, %rcx
  or %rcx, %rdx
  movabs $0x9e3779b97f4a7c15, %rcx
  imul %rdx, %rcx
  shr $36, %rcx
  and TEMPER_SETTING_TARGET_MASK(%rax), %rcx
  cmp %gs:TARGETS(%rax, %rcx), %rdx
  jne 2f
  incq %gs:TARGETS + 8(%rax, %rcx)
1:
  .cfi_remember_state
  restore rdx
  restore rcx
  restore rax
  add $0x7f, %al
  sahf
  restore rax
  ret $16
2:
  .cfi_restore_state
  call count_elsewhere
  jmp 1b
  .cfi_endproc

// Searches on from slot rcx for the key rdx. If the table is too full, the target stays unknown.
count_elsewhere:
  .cfi_startproc
  save rsi
  save rdi
  mov %rax, %rsi
  mov $MOST_PROBES, %edi
1:
  // One instruction, so that a signal handler cannot take the slot in between.
  xor %eax, %eax
  cmpxchg %rdx, %gs:TARGETS(%rsi, %rcx)
  je 2f
  cmp %rax, %rdx
  je 2f
  add $16, %rcx
  and TEMPER_SETTING_TARGET_MASK(%rsi), %rcx
  dec %edi
  jnz 1b
  jmp 3f
2:
  incq %gs:TARGETS + 8(%rsi, %rcx)
3:
  restore rdi
  restore rsi
  ret
  .cfi_endproc

// A static program runs for a while with no thread pointer, so it gets a stand-in: the last word of the
// first thread page. Only rdx matters at the entry point.
start:
  .cfi_startproc
  .cfi_undefined rip
  lea temper_settings + TEMPER_SLAB - 8(%rip), %rsi
  mov %rsi, (%rsi)
  mov $ARCH_SET_FS, %edi
  mov $SYS_arch_prctl, %eax
  syscall
  lea temper_settings(%rip), %rax
  add TEMPER_SETTING_PROGRAM_ENTRY(%rax), %rax
  jmp *%rax
  .cfi_endproc

  .section .note.GNU-stack, "", @progbits
