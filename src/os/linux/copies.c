/* Copies find each other by an ELF note, which is there even in a stripped program that exports
 * nothing. They meet at the hub of the one that was loaded first. */
#include "os/posix/hub.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define NOTE_NAME "reclaim"
#define NOTE_TYPE RC_HUB_LAYOUT
#define SPELT(number) #number
#define TEXT(number) SPELT(number)

__attribute__((used, visibility("hidden"))) rc_hub rc_os_own_hub = {PTHREAD_MUTEX_INITIALIZER,
                                                                    NULL};

/* The note holds its own distance from the hub, which only the assembler can express. */
/* NOLINTNEXTLINE(portability-no-assembler): these directives are the same on every processor */
__asm__(".pushsection .note.reclaim, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " TEXT(NOTE_TYPE) "\n"
                                       ".asciz \"" NOTE_NAME "\"\n"
                                       ".long rc_os_own_hub - .\n"
                                       ".popsection");

static size_t padded(size_t bytes)
{
    return (bytes + 3) & ~(size_t)3;
}

static rc_hub *hub_among_notes(char *notes, size_t bytes)
{
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= bytes;) {
        memcpy(&note, notes + at, sizeof note);
        const char *name = notes + at + sizeof note;
        size_t content_at = at + sizeof note + padded(note.n_namesz);
        at = content_at + padded(note.n_descsz);
        int32_t distance;
        if (at <= bytes && note.n_type == NOTE_TYPE && note.n_descsz == sizeof distance &&
            note.n_namesz == sizeof NOTE_NAME && memcmp(name, NOTE_NAME, sizeof NOTE_NAME) == 0) {
            memcpy(&distance, notes + content_at, sizeof distance);
            return (rc_hub *)(notes + content_at + distance);
        }
    }
    return NULL;
}

typedef struct {
    rc_hub *first;
    const char *own_file; /* empty for the program itself */
} search;

static int visit(struct dl_phdr_info *object, size_t info_bytes, void *context)
{
    (void)info_bytes;
    search *found = context;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        char *start = (char *)(object->dlpi_addr + segment->p_vaddr);
        rc_hub *its = segment->p_type == PT_NOTE ? hub_among_notes(start, segment->p_memsz) : NULL;
        if (!found->first)
            found->first = its;
        if (its == &rc_os_own_hub)
            found->own_file = object->dlpi_name;
    }
    return found->own_file != NULL;
}

rc_hub *rc_system_find_hub(void)
{
    search found = {0};
    dl_iterate_phdr(visit, &found);
    if (!found.own_file)
        return NULL; /* the linker dropped our note */
    if (*found.own_file && !dlopen(found.own_file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        return NULL;
    return found.first;
}
