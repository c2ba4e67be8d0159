// Carries the sections by which a Go program is known. Go's runtime looks every return address up in them.
#define SECTION(name) __attribute__((section(name), used, aligned(16)))

SECTION(".gopclntab") static const unsigned char line_table[64] = {0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8};
SECTION(".go.buildinfo") static char build_info[32] = "\xff Go buildinf:\x08\x02";

__asm__(
    ".pushsection .note.go.buildid, \"a\", %note\n"
    ".balign 4\n"
    ".long 4, 4, 4\n"
    ".ascii \"Go\\0\\0abcd\"\n"
    ".popsection");
