/* One position-independent run of bytes with nothing to relocate. */
SECTIONS {
  .text 0 : {
    KEEP(*(.text.settings))
    *(.text .text.* .rodata .rodata.*)
  }
  .eh_frame : ALIGN(8) {
    temper_eh_frame_start = .;
    KEEP(*(.eh_frame))
    temper_eh_frame_end = .;
  }
  .unwanted : { *(.data .data.* .bss .bss.* .got) }
  /DISCARD/ : { *(.comment .note.*) }
}
ASSERT(SIZEOF(.unwanted) == 0, "the runtime can have no variables")
