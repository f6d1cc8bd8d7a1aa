/* A boot ROM of 64 KiB, as the CPU sees it below 1 MiB, with its variables in low memory. */
OUTPUT_FORMAT(binary)
SECTIONS {
    .bss 0x10000 (NOLOAD) : { *(.bss) }
    .text 0xF0000 : { *(.boot) *(.text*) *(.rodata*) }
    .reset 0xFFFF0 : { *(.reset) }
    /DISCARD/ : { *(*) }
}
