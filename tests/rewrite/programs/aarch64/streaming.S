// SME: streaming mode, the vector registers and the matrix all outlast probes.
#include "macros.inc"

  .arch armv9-a+sme

cases hot_streams

function hot_streams
  enter
  smstart
  index z0.d, x0, 3
  ptrue p1.d
  mov w12, 0
  mova za0h.d[w12, 0], p1/m, z0.d
  address x1, hot_in_streaming_mode
  blr x1
  mova z1.d, p1/m, za0h.d[w12, 0]
  add z0.d, z0.d, z1.d
  lastb x0, p1, z0.d
  mrs x1, svcr
  add x0, x1, x0, lsl 8
  smstop
  leave
end hot_streams

function hot_in_streaming_mode
  tbz x0, 0, 1f
  mul z0.d, z0.d, 5
1:
  ret
end hot_in_streaming_mode
