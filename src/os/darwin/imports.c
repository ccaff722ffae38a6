/* Redirecting an import of a loaded Mach-O library, by rewriting its slot. The table of indirect
 * symbols names each slot, whether dyld binds it lazily, at load time or by a chain of fix-ups. */
#include "os/os.h"

#include <errno.h>
#include <mach-o/dyld.h>
#include <mach-o/nlist.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    const struct mach_header_64 *header;
    uintptr_t slide;
    const struct nlist_64 *symbols;
    const char *names;
    const uint32_t *indirect; /* for each slot, an index into `symbols` */
} image;

static void *at(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): Mach-O has them as numbers */
}

/* The first load command of that kind after `previous`, which may be NULL. */
static const void *next_command(const image *library, uint32_t kind, const void *previous)
{
    const char *first = (const char *)(library->header + 1);
    for (const char *place = first; place < first + library->header->sizeofcmds;) {
        const struct load_command *command = (const void *)place;
        if (command->cmd == kind && (!previous || place > (const char *)previous))
            return command;
        place += command->cmdsize;
    }
    return NULL;
}

/* The tables are given by their places in the file, and lie in the segment __LINKEDIT. */
static bool find_tables(image *library)
{
    const struct symtab_command *table = next_command(library, LC_SYMTAB, NULL);
    const struct dysymtab_command *dynamic = next_command(library, LC_DYSYMTAB, NULL);
    const struct segment_command_64 *segment = next_command(library, LC_SEGMENT_64, NULL);
    while (segment && strncmp(segment->segname, SEG_LINKEDIT, sizeof segment->segname) != 0)
        segment = next_command(library, LC_SEGMENT_64, segment);
    if (!table || !dynamic || !segment || dynamic->nindirectsyms == 0)
        return false;
    uintptr_t file = library->slide + segment->vmaddr - segment->fileoff;
    library->symbols = at(file + table->symoff);
    library->names = at(file + table->stroff);
    library->indirect = at(file + dynamic->indirectsymoff);
    return true;
}

/* Every C name has an underscore before it. */
static bool is_named(const image *library, uint32_t index, const char *symbol)
{
    if (index & (INDIRECT_SYMBOL_LOCAL | INDIRECT_SYMBOL_ABS))
        return false;
    const char *name = library->names + library->symbols[index].n_un.n_strx;
    return name[0] == '_' && strcmp(name + 1, symbol) == 0;
}

static rc_status write_slot(_Atomic(rc_os_function) *slot, bool sealed, rc_os_function target)
{
    if (atomic_load(slot) == target)
        return RC_OK;
    void *page = at((uintptr_t)slot - (uintptr_t)slot % rc_os_page_bytes());
    if (sealed && mprotect(page, rc_os_page_bytes(), PROT_READ | PROT_WRITE) != 0)
        return rc_status_from_errno(errno);
    atomic_store(slot, target); /* other threads may be calling */
    if (sealed)
        mprotect(page, rc_os_page_bytes(), PROT_READ);
    return RC_OK;
}

/* `status` is how it has gone so far. */
static rc_status redirect_in(const image *library, const struct segment_command_64 *segment,
                             const char *symbol, rc_os_function target, rc_status status)
{
    const struct section_64 *sections = (const void *)(segment + 1);
    for (const struct section_64 *part = sections; part < sections + segment->nsects; part++) {
        uint32_t kind = part->flags & SECTION_TYPE;
        if (kind != S_LAZY_SYMBOL_POINTERS && kind != S_NON_LAZY_SYMBOL_POINTERS)
            continue;
        _Atomic(rc_os_function) *slots = at(library->slide + part->addr);
        for (size_t i = 0; i < part->size / sizeof *slots; i++)
            if ((status == RC_OK || status == RC_ERR_UNSUPPORTED) &&
                is_named(library, library->indirect[part->reserved1 + i], symbol))
                status = write_slot(&slots[i], segment->flags & SG_READ_ONLY, target);
    }
    return status;
}

static rc_status redirect(image *library, const char *symbol, rc_os_function target)
{
    /* The system's own libraries share their slots, and sign the pointers in them. */
    if (library->header->flags & MH_DYLIB_IN_CACHE || !find_tables(library))
        return RC_ERR_UNSUPPORTED;
    rc_status status = RC_ERR_UNSUPPORTED;
    for (const void *segment = NULL; (segment = next_command(library, LC_SEGMENT_64, segment));)
        status = redirect_in(library, segment, symbol, target, status);
    return status;
}

rc_status rc_os_redirect_import(const char *library, const char *symbol, rc_os_function target)
{
    for (uint32_t i = 0; i < _dyld_image_count(); i++) {
        const char *path = _dyld_get_image_name(i);
        const char *slash = path ? strrchr(path, '/') : NULL;
        if (!path || strcmp(slash ? slash + 1 : path, library) != 0)
            continue;
        image found = {.header = (const void *)_dyld_get_image_header(i),
                       .slide = (uintptr_t)_dyld_get_image_vmaddr_slide(i)};
        /* Another thread may have unloaded a library, and moved the rest up the list. */
        if (found.header && path == _dyld_get_image_name(i))
            return redirect(&found, symbol, target);
    }
    return RC_ERR_GONE;
}
