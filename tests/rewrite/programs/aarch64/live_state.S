// State that probes and veneers must leave alone.
#include "macros.inc"

cases hot_scratch_registers, hot_flags, hot_system_call, hot_label_in_register, hot_thread_local, passes_x16, enters_midway

function hot_scratch_registers
  add x16, x0, 1
  add x17, x0, 2
  mov x1, 5
1:
  tbz x0, 0, 2f
  add x16, x16, x17
2:
  tbz x0, 2, 3f
  eor x17, x17, x16, lsl 3
3:
  add x0, x16, x17
  subs x1, x1, 1
  b.ne 1b
  ret
end hot_scratch_registers

function hot_flags
  enter
  address x1, hot_reads_flags
  cmp x0, 2
  b.eq 1f
  add x0, x0, 16
1:
  b.hi 2f
  add x0, x0, 32
2:
  blr x1
  cinc x0, x0, hi
  leave
end hot_flags

function hot_reads_flags
  mrs x1, nzcv
  add x0, x0, x1
  ret
end hot_reads_flags

function hot_system_call
  mov x1, x0
  mov x16, 9
  mov x17, 11
  cmp x0, 1
  mov x8, 172  // getpid
  svc 0
  csel x0, x16, x17, hi
  add x0, x0, x1
  add x0, x0, x8
  ret
end hot_system_call

function hot_label_in_register
  adr x1, 1f
  adr x2, 2f
  cmp x0, 1
  csel x17, x1, x2, hi
  mov x16, 40
  br x17
1:
  add x0, x0, x16
2:
  add x0, x0, x16
  ret
end hot_label_in_register

// A TLS descriptor's function keeps every register but x0, x1 and x30.
function hot_thread_local
  enter
  add x16, x0, 7
  tbz x0, 0, 1f
  lsl x16, x16, 2
1:
#ifdef DESCRIPTOR
  adrp x0, :tlsdesc:local
  ldr x1, [x0, :tlsdesc_lo12:local]
  add x0, x0, :tlsdesc_lo12:local
  .tlsdesccall local
  blr x1
#endif
  mov x0, x16
  leave
end hot_thread_local

  .pushsection .tbss, "awT", %nobits
local:
  .skip 8
  .popsection

function passes_x16
  enter
  add x16, x0, 3
  cbz x0, 1f
  lsl x16, x16, 1
1:
  bl takes_x16
  leave
end passes_x16

function takes_x16
  cbz x0, 1f
  add x0, x0, x16
1:
  add x0, x0, x16
  ret
end takes_x16

function enters_midway
  add x16, x0, 50
  tbz x0, 0, .Lmidway
  mov x16, 60
  b .Lmidway
end enters_midway

function is_entered_midway
  mov x16, 1
.Lmidway:
  add x0, x0, x16
  ret
end is_entered_midway
