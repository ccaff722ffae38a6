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

typedef struct {
    const char *library;
    const char *symbol;
    rc_os_function target;
    rc_status status;
} request;

typedef struct {
    const Elf64_Rela *entries;
    size_t bytes;
    size_t relative_count; /* so many at the start name no symbol; they are most of a large table */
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
            out->tables[0].bytes = value;
        else if (entry->d_tag == DT_RELA)
            out->tables[1].entries = pointer;
        else if (entry->d_tag == DT_RELASZ)
            out->tables[1].bytes = value;
        else if (entry->d_tag == DT_RELACOUNT)
            out->tables[1].relative_count = value;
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

static rc_status redirect(const image *library, const request *wanted)
{
    rc_status status = RC_ERR_UNSUPPORTED;
    if (!library->symbols || !library->names)
        return status;
    for (size_t t = 0; t < RC_COUNT(library->tables); t++) {
        const relocations *table = &library->tables[t];
        size_t count = table->entries ? table->bytes / sizeof *table->entries : 0;
        for (size_t i = table->relative_count; i < count; i++) {
            const Elf64_Rela *entry = &table->entries[i];
            if (!IS_IMPORT(ELF64_R_TYPE(entry->r_info)))
                continue;
            const Elf64_Sym *symbol = &library->symbols[ELF64_R_SYM(entry->r_info)];
            const char *name = library->names + symbol->st_name;
            if (*name != *wanted->symbol || strcmp(name, wanted->symbol) != 0)
                continue;
            status = write_slot(library, library->base + entry->r_offset, wanted->target);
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
    image library = read_image(info);
    wanted->status = redirect(&library, wanted);
    return 1;
}

rc_status rc_os_redirect_import(const char *library, const char *symbol, rc_os_function target)
{
    request wanted = {library, symbol, target, RC_ERR_GONE};
    dl_iterate_phdr(visit_library, &wanted);
    return wanted.status;
}
