/* A loaded library's tables. The loader has accepted them, so the input chooses among sound ones:
 * a byte for the layout, and two for each relocation. Only the wanted import's slots may change. */
#include "fuzz.h"

#include "os/os.h"

#include <link.h>
#include <stddef.h>

const int fuzz_rounds = 3000;
const rc_span fuzz_seeds[] = {
    SEED("\x00\x00\x01\x01\x02"),
    SEED("\x07\x05\x01\x02\x01\x04\x03\x03\x00"),
    {0},
};

#ifdef __aarch64__
static const uint32_t kinds[] = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64,
                                 R_AARCH64_RELATIVE};
#else
static const uint32_t kinds[] = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64,
                                 R_X86_64_RELATIVE};
#endif

enum { SLOTS = 64, WANTED = 1, RELATIVE_ADDRESSES = 1, NO_SYMBOLS = 8, NO_DYNAMIC = 16 };

static const char names[] = "\0malloc\0malloc_trim\0je_malloc";
static const Elf64_Word name_starts[] = {0, 1, 8, 20};

static struct image {
    Elf64_Phdr segments[2];
    Elf64_Dyn dynamic[8];
    Elf64_Sym symbols[RC_COUNT(name_starts)];
    char names[sizeof names];
    Elf64_Rela tables[2][SLOTS];
    rc_os_function slots[SLOTS];
} image;

static bool pretending;  /* a sanitizer that is linked in asks too */
static uint64_t unloads; /* each input is another library at the same address */

/* NOLINTBEGIN: the linker sets the names. */
int __real_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);

int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    if (!pretending)
        return __real_dl_iterate_phdr(visit, context);
    static const char *const paths[] = {NULL, "", "/a/lib.so.1", "/lib.so/b", "/a/lib.so"};
    int result = 0;
    for (size_t i = 0; i < RC_COUNT(paths) && !result; i++) {
        struct dl_phdr_info info = {.dlpi_addr = (uintptr_t)&image,
                                    .dlpi_name = paths[i],
                                    .dlpi_phdr = image.segments,
                                    .dlpi_subs = unloads,
                                    .dlpi_phnum = i + 1 == RC_COUNT(paths) ? 2 : 0};
        result = visit(&info, sizeof info, context);
    }
    return result;
}
/* NOLINTEND */

static void lay_out(uint64_t layout, const size_t counts[2])
{
    uintptr_t base = layout & RELATIVE_ADDRESSES ? 0 : (uintptr_t)&image;
    size_t relative = 0;
    while (relative < counts[1] && ELF64_R_TYPE(image.tables[1][relative].r_info) == kinds[3])
        relative++;
    const Elf64_Dyn entries[] = {
        {layout & NO_SYMBOLS ? DT_DEBUG : DT_SYMTAB, {base + offsetof(struct image, symbols)}},
        {DT_STRTAB, {base + offsetof(struct image, names)}},
        {DT_JMPREL, {base + offsetof(struct image, tables[0])}},
        {DT_PLTRELSZ, {counts[0] * sizeof(Elf64_Rela)}},
        {DT_RELA, {base + offsetof(struct image, tables[1])}},
        {DT_RELASZ, {counts[1] * sizeof(Elf64_Rela)}},
        {DT_RELACOUNT, {relative}},
    };
    for (size_t i = 0; i < RC_COUNT(entries); i++)
        image.dynamic[(i + (layout >> 5)) % RC_COUNT(entries)] = entries[i];
    image.segments[layout >> 1 & 1] =
        (Elf64_Phdr){.p_type = layout & NO_DYNAMIC ? PT_NOTE : PT_DYNAMIC,
                     .p_vaddr = offsetof(struct image, dynamic)};
    for (size_t i = 0; i < RC_COUNT(name_starts); i++)
        image.symbols[i].st_name = name_starts[i];
    memcpy(image.names, names, sizeof names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rc_span input = {(const char *)data, size};
    uint64_t layout = fuzz_take(&input, 1);
    size_t counts[2] = {0};
    bool wanted[SLOTS] = {0};
    bool any = false;
    memset(&image, 0, sizeof image);
    for (size_t slot = 0; slot < SLOTS && input.length; slot++) {
        uint64_t how = fuzz_take(&input, 1);
        uint64_t symbol = fuzz_take(&input, 1) % RC_COUNT(name_starts);
        size_t table = how >> 2 & 1;
        image.tables[table][counts[table]++] =
            (Elf64_Rela){offsetof(struct image, slots) + slot * sizeof *image.slots,
                         ELF64_R_INFO(symbol, kinds[how % RC_COUNT(kinds)]), 0};
        any |= wanted[slot] =
            symbol == WANTED && how % RC_COUNT(kinds) < 2 && !(layout & (NO_SYMBOLS | NO_DYNAMIC));
    }
    lay_out(layout, counts);
    pretending = true;
    unloads++;
    rc_status expected = any ? RC_OK : RC_ERR_UNSUPPORTED;
    require(rc_os_redirect_import("lib.so", "malloc", (rc_os_function)exit) == expected);
    require(rc_os_redirect_import("lib.so", "malloc", abort) == expected); /* as remembered */
    require(rc_os_redirect_import("lib", "malloc_trim", abort) == RC_ERR_GONE);
    pretending = false;
    for (size_t slot = 0; slot < SLOTS; slot++)
        require(image.slots[slot] == (wanted[slot] ? abort : NULL));
    fuzz_accepted += any;
    return 0;
}
