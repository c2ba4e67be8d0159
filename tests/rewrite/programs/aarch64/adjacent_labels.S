// Labels with nothing between them but their landing markers. The table is writable, so jumps reach the old ones.
#include "macros.inc"

cases hot_adjacent_labels, hot_label_at_entry

function hot_adjacent_labels
  bti c
  and x1, x0, 3
  address x2, .Llabels
  ldr x1, [x2, x1, lsl 3]
  br x1
1:
  bti j
2:
  bti j
3:
  bti j
  add x0, x0, 100
4:
  bti j
  ret
end hot_adjacent_labels

function hot_label_at_entry
  bti c
5:
  bti j
  add x0, x0, 7
  cmp x0, 40
  adr x1, 5b
  adr x2, 6f
  csel x1, x1, x2, lo
  br x1
6:
  bti j
  ret
end hot_label_at_entry

  .data
  .balign 8
.Llabels:
  .quad 1b, 2b, 3b, 4b
