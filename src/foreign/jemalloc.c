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
    allocator->control("thread.tcache.flush", NULL, NULL, NULL, 0);
    return allocator->control("arena.4096.purge", NULL, NULL, NULL, 0) == 0; /* 4096: all */
}

static bool ask(const rc_jemalloc *allocator, const char *name, const void *address, void *out,
                size_t bytes)
{
    return allocator->control(name, out, &bytes, (void *)&address, sizeof address) == 0;
}

/* Of the large block that has this address in its first page or its last. Otherwise 0. */
static size_t extent_bytes(const rc_jemalloc *allocator, const void *address)
{
    unsigned arena;
    struct {
        size_t free_blocks, blocks, bytes;
    } use;
    bool known = ask(allocator, "arenas.lookup", address, &arena, sizeof arena) &&
                 ask(allocator, "experimental.utilization.batch_query", address, &use, sizeof use);
    return known && use.blocks == 1 ? use.bytes : 0;
}

rc_reading rc_jemalloc_block_bytes(const rc_jemalloc *allocator, const void *start)
{
    size_t page;
    size_t bytes = allocator->takes_any_address ? extent_bytes(allocator, start) : 0;
    if (bytes == 0 || !read_setting(allocator->control, "arenas.page", &page, sizeof page))
        return RC_UNKNOWN;
    size_t rest = bytes - (uintptr_t)start % page;
    bool in_first_page = extent_bytes(allocator, (const char *)start + rest - 1) == bytes;
    return in_first_page ? rc_known(rest) : RC_UNKNOWN;
}
