/* The table of symbols is not loaded with a library, so it is read from the file. It may take tens
 * of MiB, and mapping it would add that to the peak that is being measured. */
#include "os/foreign.h"

#include "os/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

enum { HEAD_BYTES = 4096, PIECE_BYTES = 16 << 10, MOST_NAME_BYTES = 256, MOST_PLACES = 32 };

/* Where a name stands in the table of names. It may also be the end of longer ones. */
typedef struct {
    uint64_t offsets[MOST_PLACES];
    size_t count;
} places;

static bool read_section(rc_file file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *out)
{
    return index < header->e_shnum &&
           rc_os_file_read(file, header->e_shoff + index * sizeof *out, out, sizeof *out) == RC_OK;
}

static places find_name(rc_file file, const Elf64_Shdr *names, const char *name)
{
    places found = {0};
    char piece[PIECE_BYTES];
    size_t length = strlen(name) + 1;
    for (uint64_t at = 0; at < names->sh_size; at += sizeof piece - (length - 1)) {
        size_t count = (size_t)rc_min(sizeof piece, names->sh_size - at);
        if (rc_os_file_read(file, names->sh_offset + at, piece, count) != RC_OK)
            break;
        for (const char *hit = piece; found.count < MOST_PLACES; hit++) {
            if (!(hit = memmem(hit, count - (size_t)(hit - piece), name, length)))
                break;
            found.offsets[found.count++] = at + (uint64_t)(hit - piece);
        }
    }
    return found;
}

static uint64_t find_function(rc_file file, const Elf64_Shdr *table, const places *named)
{
    Elf64_Sym piece[PIECE_BYTES / sizeof(Elf64_Sym)];
    for (uint64_t at = 0; named->count > 0 && at < table->sh_size; at += sizeof piece) {
        size_t bytes = (size_t)rc_min(sizeof piece, table->sh_size - at);
        if (rc_os_file_read(file, table->sh_offset + at, piece, bytes) != RC_OK)
            break;
        size_t count = bytes / sizeof *piece;
        for (const Elf64_Sym *symbol = piece; symbol < piece + count; symbol++)
            for (size_t i = 0; i < named->count; i++)
                if (symbol->st_name == named->offsets[i] && symbol->st_shndx != SHN_UNDEF &&
                    ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
                    return symbol->st_value;
    }
    return 0;
}

/* The function's distance from the library's start, or 0. */
static uint64_t look_up(rc_file file, const void *loaded, const char *name)
{
    /* These bytes have the layout and the build's id, so an upgraded file differs in them. */
    char head[HEAD_BYTES];
    Elf64_Ehdr header;
    if (rc_os_file_read(file, 0, head, sizeof head) != RC_OK ||
        memcmp(head, loaded, sizeof head) != 0 || head[EI_CLASS] != ELFCLASS64)
        return 0;
    memcpy(&header, head, sizeof header);
    Elf64_Shdr table;
    Elf64_Shdr names;
    for (size_t i = 0; read_section(file, &header, i, &table); i++) {
        if (table.sh_type == SHT_SYMTAB && read_section(file, &header, table.sh_link, &names)) {
            places named = find_name(file, &names, name);
            return find_function(file, &table, &named);
        }
    }
    return 0;
}

rc_os_function rc_os_hidden_function(const char *path, const char *name)
{
    void *library = rc_os_library_find(path);
    struct link_map *map;
    Dl_info info;
    rc_file file;
    if (!library || strlen(name) >= MOST_NAME_BYTES ||
        dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0 || !dladdr(map->l_ld, &info) ||
        rc_os_file_open(path, RC_OPEN_READ, &file) != RC_OK)
        return NULL;
    uint64_t offset = look_up(file, info.dli_fbase, name);
    rc_os_file_close(&file);
    /* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */
    uintptr_t address = map->l_addr + offset;
    Dl_info home; /* a damaged table may point anywhere */
    bool inside = offset && dladdr((void *)address, &home) && home.dli_fbase == info.dli_fbase;
    return inside ? (rc_os_function)address : NULL;
    /* NOLINTEND(performance-no-int-to-ptr) */
}

rc_status rc_os_discard_pages(void *start, size_t bytes)
{
    size_t page = (size_t)rc_os_page_bytes();
    size_t lead = (page - (uintptr_t)start % page) % page;
    size_t whole = (size_t)rc_excess(bytes, lead) / page * page;
    if (whole > 0 && madvise((char *)start + lead, whole, MADV_DONTNEED) != 0)
        return rc_status_from_errno(errno);
    return RC_OK;
}
