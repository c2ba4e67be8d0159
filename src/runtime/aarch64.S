// The routines that probes call. A probe saves x16 and x17, and passes its return address in x17. Each routine
// leaves every other register and flag as it was, and needs only Armv8.0.
#include "runtime/layout.h"

#define SYS_getpid 172
#define TARGETS (TEMPER_SLAB + 16)
#define MOST_PROBES 64
#define SVCR S3_3_C4_C2_2
#define SMSTART_SM .inst 0xd503437f

  .arch armv8-a+sve

// Makes the register 1 in SME's streaming mode, and otherwise 0.
.macro read_streaming_mode register
  mrs \register, id_aa64pfr1_el1
  ubfx \register, \register, 24, 4
  cbz \register, .Lread\@
  mrs \register, SVCR
  and \register, \register, 1
.Lread\@:
.endm

.macro each_scalable_register operation
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  \operation p\n, [sp, \n, mul vl]
  \operation z\n, [sp, 2 + \n, mul vl]
  .endr
  .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  \operation z\n, [sp, 2 + \n, mul vl]
  .endr
.endm

.macro each_temporary operation
  .irp n, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21
  \operation x\n, [x29, 8 * \n]
  .endr
.endm

  .section .text.settings, "ax"
  .globl temper_settings
  .hidden temper_settings
temper_settings:
  .long check_thread - temper_settings, count_target - temper_settings, start - temper_settings, 0
  .long temper_eh_frame_start - temper_settings, temper_eh_frame_end - temper_settings
  .org TEMPER_SETTINGS_SIZE

// A new thread's control block may hold anything, so its page is looked up by the thread pointer. After a fork
// the lists are empty or, where an emulator does not wipe them, name another process.
check_thread:
  .cfi_startproc
  .cfi_return_column x17
  stp x0, x1, [sp, -32]!
  .cfi_def_cfa_offset 32
  str x8, [sp, 16]
  adr x16, temper_settings + TEMPER_PROCESS_PAGE
  ldrb w0, [x16, TEMPER_PROCESS_ASKS_FOR_ID]
  cbz w0, 1f
  read_streaming_mode x0
  cbnz x0, attach
  mov x8, SYS_getpid
  svc 0
1:
  mrs x1, tpidr_el0
  eor x8, x1, x1, lsr TEMPER_THREAD_HASH_FOLD
  ubfx x8, x8, TEMPER_THREAD_HASH_SHIFT, TEMPER_THREAD_HASH_BITS
  add x16, x16, x8, lsl 3
  ldr x16, [x16, TEMPER_PROCESS_LISTS]
2:
  cbz x16, attach
  ldr x8, [x16]
  add x8, x8, x1
  cbnz x8, 3f
  ldr x8, [x16, 8]
  eor x8, x8, x0
  cbz x8, 4f
3:
  ldr x16, [x16, 16]
  b 2b
4:
  adr x0, temper_settings + TEMPER_THREAD_PAGE
  sub x16, x16, x0
  str x16, [x1, 8]
checked:
  .cfi_remember_state
  ldr x8, [sp, 16]
  ldp x0, x1, [sp], 32
  .cfi_def_cfa_offset 0
  br x17

// A system call cuts the SVE registers down to 128 bits, and ends streaming mode.
attach:
  .cfi_restore_state
  stp x29, x30, [sp, -192]!
  .cfi_def_cfa_offset 224
  .cfi_offset x29, -224
  .cfi_offset x30, -216
  mov x29, sp
  .cfi_def_cfa_register x29
  each_temporary str
  .irp n, 17, 19, 20, 21
  .cfi_offset x\n, 8 * \n - 224
  .endr
  mrs x0, nzcv
  mrs x1, fpsr
  stp x0, x1, [x29, 176]
  read_streaming_mode x19
  mrs x20, id_aa64pfr0_el1
  ubfx x20, x20, 32, 4
  orr x20, x20, x19
  cbz x20, 1f
  addvl sp, sp, -17
  addvl sp, sp, -17
  each_scalable_register str
1:
  mrs x0, tpidr_el0
  bl temper_attach_thread
  cbz x19, 2f
  SMSTART_SM
2:
  cbz x20, 3f
  each_scalable_register ldr
3:
  ldp x0, x1, [x29, 176]
  msr nzcv, x0
  msr fpsr, x1
  each_temporary ldr
  .cfi_restore x17, x19, x20, x21
  mov sp, x29
  .cfi_def_cfa_register sp
  ldp x29, x30, [sp], 192
  .cfi_def_cfa_offset 32
  .cfi_restore x29, x30
  b checked
  .cfi_endproc

// Above the probe's saved registers are the target and the site. If the table is too full, the target stays
// unknown.
  .p2align 6
count_target:
  .cfi_startproc
  .cfi_return_column x17
  stp x0, x1, [sp, -48]!
  .cfi_def_cfa_offset 48
  stp x2, x3, [sp, 16]
  stp x4, x5, [sp, 32]
  adr x16, temper_settings
  ldp x0, x1, [sp, 64]
  ldr x2, [x16, TEMPER_SETTING_IMAGE_OFFSET]
  sub x0, x0, x16
  tbz x0, 63, 4f
  add x0, x0, x2
  tbnz x0, 63, 4f
  orr x0, x0, x1, lsl 32
  ldr x1, golden_ratio
  mul x1, x1, x0
  lsr x1, x1, 36
  ldr x2, [x16, TEMPER_SETTING_TARGET_MASK]
  mrs x3, tpidr_el0
  ldr x3, [x3, 8]
  adr x16, temper_settings + TARGETS
  add x3, x3, x16
  mov w4, MOST_PROBES
1:
  and x1, x1, x2
  add x16, x3, x1
  ldr x5, [x16]
  cbz x5, 5f
2:
  eor x5, x5, x0
  cbz x5, 3f
  add x1, x1, 16
  sub w4, w4, 1
  cbnz w4, 1b
  b 4f
3:
  ldr x5, [x16, 8]
  add x5, x5, 1
  str x5, [x16, 8]
4:
  .cfi_remember_state
  ldp x4, x5, [sp, 32]
  ldp x2, x3, [sp, 16]
  ldp x0, x1, [sp], 48
  .cfi_def_cfa_offset 0
  br x17
5:
  .cfi_restore_state
  // Exclusive, so that a signal handler cannot take the slot in between.
  ldxr x5, [x16]
  cbnz x5, 2b
  stxr w5, x0, [x16]
  cbnz w5, 5b
  b 3b
  .cfi_endproc

  .p2align 3
golden_ratio:
  .quad 0x9e3779b97f4a7c15

// A static program runs for a while with no thread pointer, so it gets a stand-in: the last words of the first
// thread page. Only x0 matters at the entry point, which has no landing marker.
start:
  .cfi_startproc
  .cfi_undefined x30
  adr x16, temper_settings + TEMPER_SLAB - 16
  msr tpidr_el0, x16
  adr x16, temper_settings
  ldr x17, [x16, TEMPER_SETTING_PROGRAM_ENTRY]
  add x16, x16, x17
  ret x16
  .cfi_endproc

  .section .note.GNU-stack, "", @progbits
