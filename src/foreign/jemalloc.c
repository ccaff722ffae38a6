#include "foreign/jemalloc.h"

#include <stdlib.h>

static bool read_setting(rc_mallctl control, const char *name, void *out, size_t bytes)
{
    return control(name, out, &bytes, NULL, 0) == 0;
}

/* "5.3.1-0-g..." gives 5003001. */
static unsigned long version_number(const char *text)
{
    unsigned long number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        number = number * 1000 + strtoul(text, &end, 10);
        text = *end == '.' ? end + 1 : end;
    }
    return number;
}

bool rc_jemalloc_open(rc_mallctl control, rc_jemalloc *out)
{
    const char *version;
    if (!control || !read_setting(control, "version", (void *)&version, sizeof version))
        return false;
    *out = (rc_jemalloc){control, version_number(version) >= version_number("5.3.1")};
    return true;
}

bool rc_jemalloc_purge(const rc_jemalloc *allocator)
{
    /* An arena that a background thread is purging in part would be passed over. Turning those
     * threads off waits for them. */
    rc_mallctl control = allocator->control;
    bool off = false;
    bool were_on = false;
    size_t bytes = sizeof were_on;
    control("background_thread", &were_on, &bytes, &off, sizeof off);
    control("thread.tcache.flush", NULL, NULL, NULL, 0);
    bool purged = control("arena.4096.purge", NULL, NULL, NULL, 0) == 0; /* 4096: all */
    if (were_on)
        control("background_thread", NULL, NULL, &were_on, sizeof were_on);
    return purged;
}

static bool ask(const rc_jemalloc *allocator, const char *name, const void *address, void *out,
                size_t bytes)
{
    return allocator->control(name, out, &bytes, (void *)&address, sizeof address) == 0;
}

typedef struct {
    size_t free_blocks, blocks, bytes;
} extent;

/* Of a large block, only the first page and the last are found. */
static bool find_extent(const rc_jemalloc *allocator, const void *address, extent *out)
{
    unsigned arena;
    return ask(allocator, "arenas.lookup", address, &arena, sizeof arena) &&
           ask(allocator, "experimental.utilization.batch_query", address, out, sizeof *out);
}

rc_reading rc_jemalloc_block_bytes(const rc_jemalloc *allocator, const void *start)
{
    size_t page;
    extent first;
    extent last;
    if (!allocator->takes_any_address || !find_extent(allocator, start, &first) ||
        !read_setting(allocator->control, "arenas.page", &page, sizeof page))
        return RC_UNKNOWN;
    if (first.blocks != 1)
        return rc_known(0);
    size_t rest = first.bytes - (uintptr_t)start % page;
    bool began_there =
        find_extent(allocator, (const char *)start + rest - 1, &last) && last.bytes == first.bytes;
    return began_there ? rc_known(rest) : RC_UNKNOWN;
}
