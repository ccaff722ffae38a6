/* Redirecting an import of a loaded ELF library, by rewriting its slot in the offset table. */
#include "os/os.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#elif defined(__aarch64__)
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
#define IS_IMPORT(type) ((void)(type), false)
#endif

enum { REMEMBERED = 32, REMEMBERED_NAME_BYTES = 64 };

typedef struct {
    const char *library;
    const char *symbol;
    rc_os_function target;
    rc_status status;
} request;

typedef struct {
    const Elf64_Rela *entries;
    size_t first;
    size_t end;
} relocations;

typedef struct {
    uintptr_t base;
    const Elf64_Sym *symbols;
    const char *names;
    relocations tables[2];  /* lazy imports, and those that are bound at load time */
    uintptr_t sealed_start; /* the pages that the loader made read-only afterwards (RELRO) */
    uintptr_t sealed_end;
} image;

static void *at(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers */
}

static uintptr_t page_of(uintptr_t address)
{
    return address - address % rc_os_page_bytes();
}

static void read_dynamic_section(const ElfW(Dyn) * entry, image *out)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        /* glibc has added the base to these addresses already; musl has not. */
        uintptr_t value = entry->d_un.d_ptr;
        const void *pointer = at(value < out->base ? value + out->base : value);
        if (entry->d_tag == DT_SYMTAB)
            out->symbols = pointer;
        else if (entry->d_tag == DT_STRTAB)
            out->names = pointer;
        else if (entry->d_tag == DT_JMPREL)
            out->tables[0].entries = pointer;
        else if (entry->d_tag == DT_PLTRELSZ)
            out->tables[0].end = value / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELA)
            out->tables[1].entries = pointer;
        else if (entry->d_tag == DT_RELASZ)
            out->tables[1].end = value / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELACOUNT) /* so many at the start name no symbol */
            out->tables[1].first = value;
    }
}

static image read_image(const struct dl_phdr_info *info)
{
    image out = {.base = info->dlpi_addr};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = out.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) {
            read_dynamic_section(at(start), &out);
        } else if (segment->p_type == PT_GNU_RELRO) {
            out.sealed_start = page_of(start);
            out.sealed_end = page_of(start + segment->p_memsz);
        }
    }
    return out;
}

static rc_status write_slot(const image *library, uintptr_t slot, rc_os_function target)
{
    if (atomic_load((_Atomic(rc_os_function) *)at(slot)) == target)
        return RC_OK;
    bool sealed = slot >= library->sealed_start && slot < library->sealed_end;
    void *page = at(page_of(slot));
    if (sealed && mprotect(page, rc_os_page_bytes(), PROT_READ | PROT_WRITE) != 0)
        return rc_status_from_errno(errno);
    atomic_store((_Atomic(rc_os_function) *)at(slot), target); /* other threads may be calling */
    if (sealed)
        mprotect(page, rc_os_page_bytes(), PROT_READ);
    return RC_OK;
}

static bool imports(const image *library, const Elf64_Rela *entry, const char *symbol)
{
    return IS_IMPORT(ELF64_R_TYPE(entry->r_info)) &&
           strcmp(library->names + library->symbols[ELF64_R_SYM(entry->r_info)].st_name, symbol) ==
               0;
}

/* Cuts each table down to the stretch that has the symbol. */
static void narrow(image *library, const char *symbol)
{
    for (size_t t = 0; t < RC_COUNT(library->tables); t++) {
        relocations *table = &library->tables[t];
        if (!table->entries || !library->symbols || !library->names)
            table->end = 0;
        while (table->first < table->end &&
               !imports(library, table->entries + table->first, symbol))
            table->first++;
        while (table->first < table->end &&
               !imports(library, table->entries + table->end - 1, symbol))
            table->end--;
    }
}

/* The guard redirects again before each cell, and a large library has many thousand imports. So
 * the latest searches are remembered, for one thread at a time. */
static image search(const struct dl_phdr_info *info, const char *symbol)
{
    static struct {
        const void *segments;
        uint64_t unloads; /* after one more, another library may lie at the same address */
        char symbol[REMEMBERED_NAME_BYTES];
        image found;
    } known[REMEMBERED];
    static size_t added;
    static atomic_flag in_use = ATOMIC_FLAG_INIT;

    bool remembers = strlen(symbol) < REMEMBERED_NAME_BYTES && !atomic_flag_test_and_set(&in_use);
    size_t i = remembers ? 0 : REMEMBERED;
    while (i < REMEMBERED &&
           (known[i].segments != info->dlpi_phdr || known[i].unloads != info->dlpi_subs ||
            strcmp(known[i].symbol, symbol) != 0))
        i++;
    image found = i < REMEMBERED ? known[i].found : read_image(info);
    narrow(&found, symbol);
    if (remembers && i == REMEMBERED) {
        i = added++ % REMEMBERED;
        known[i].segments = info->dlpi_phdr;
        known[i].unloads = info->dlpi_subs;
        known[i].found = found;
        memcpy(known[i].symbol, symbol, strlen(symbol) + 1);
    }
    if (remembers)
        atomic_flag_clear(&in_use);
    return found;
}

static rc_status redirect(const image *library, const request *wanted)
{
    rc_status status = RC_ERR_UNSUPPORTED;
    for (size_t t = 0; t < RC_COUNT(library->tables); t++) {
        const relocations *table = &library->tables[t];
        for (size_t i = table->first; i < table->end; i++) {
            if (!imports(library, &table->entries[i], wanted->symbol))
                continue;
            status =
                write_slot(library, library->base + table->entries[i].r_offset, wanted->target);
            if (status != RC_OK)
                return status;
        }
    }
    return status;
}

static int visit_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    request *wanted = context;
    const char *path = info->dlpi_name ? info->dlpi_name : "";
    const char *slash = strrchr(path, '/');
    if (strcmp(slash ? slash + 1 : path, wanted->library) != 0)
        return 0;
    image library = search(info, wanted->symbol);
    wanted->status = redirect(&library, wanted);
    return 1;
}

rc_status rc_os_redirect_import(const char *library, const char *symbol, rc_os_function target)
{
    request wanted = {library, symbol, target, RC_ERR_GONE};
    dl_iterate_phdr(visit_library, &wanted);
    return wanted.status;
}
