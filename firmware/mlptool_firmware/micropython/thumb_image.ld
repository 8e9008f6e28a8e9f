/* The image runs wherever MicroPython's heap puts it, so it may hold no address and no variable. */
ENTRY(mlp_entry)
SECTIONS {
    . = 0;
    .text : { KEEP(*(.entry)) *(.text .text.*) *(.rodata .rodata.*) . = ALIGN(4); }
    .data : { *(.got .got.* .data .data.* .bss .bss.* COMMON) }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .note*) }
}
ASSERT(ADDR(.text) == 0, "the entry is not first")
ASSERT(SIZEOF(.data) == 0, "the model's code is not position-independent")
