// With -fsanitize=kcfi, a caller checks a hash that lies before its callee and has a symbol of its own.
#include "macros.inc"

cases hot_checks_hash

function hot_checks_hash
  lea hot_hashed(%rip), %rdx
  mov -4(%rdx), %esi
  jmp *%rdx
end hot_checks_hash

  .p2align 4
  .type __cfi_hot_hashed, @function
__cfi_hot_hashed:
  .fill 11, 1, 0x90
  mov $0x12345678, %eax
  .size __cfi_hot_hashed, . - __cfi_hot_hashed

function hot_hashed
  lea 1(%rdi,%rsi), %rax
  ret
end hot_hashed
