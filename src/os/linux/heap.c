/* The C heap. Each allocator is asked by name at run time: musl lacks glibc's calls, and the others
 * come by LD_PRELOAD. */
#include "os/guard.h"
#include "os/linux/mappings.h"
#include "os/linux/procfs.h"
#include "os/os.h"
#include "os/use.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

/* Above what any allocator caches for a thread, and below what glibc would map by itself. */
enum { PROBE_BYTES = 48 << 10, PROBES = 3 };

/* glibc's two structures have ten counters each. The old one's wrap at 4 GiB. */
enum { IN_OWN_MAPPINGS = 4, IN_ARENAS = 7, COUNTERS = 10 };

typedef struct {
    size_t counters[COUNTERS];
} wide_info;

typedef struct {
    unsigned counters[COUNTERS];
} narrow_info;

typedef int (*mallctl)(const char *, void *, size_t *, void *, size_t);

void rc_os_trim_heap(void)
{
    rc_os_function call;
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "malloc_trim")))
        ((int (*)(size_t))call)(0);
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "mallctl")))
        ((mallctl)call)("arena.4096.purge", NULL, NULL, NULL, 0); /* 4096 means every arena */
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory")))
        call();
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "mi_collect")))
        ((void (*)(bool))call)(true);
}

uint64_t rc_os_block_bytes(void *block)
{
    return malloc_usable_size(block);
}

/* tcmalloc's and mimalloc's do. Where one has taken over, calloc is a second name for its own. */
bool rc_os_calloc_takes_memory(void)
{
    rc_os_function in_use = rc_os_library_symbol(RTLD_DEFAULT, "calloc");
    return in_use && (in_use == rc_os_library_symbol(RTLD_DEFAULT, "tc_calloc") ||
                      in_use == rc_os_library_symbol(RTLD_DEFAULT, "mi_calloc"));
}

/* What is in use */

static rc_reading ask_glibc(void)
{
    rc_os_function call = rc_os_library_symbol(RTLD_DEFAULT, "mallinfo2");
    if (call) {
        wide_info info = ((wide_info (*)(void))call)();
        return rc_known(info.counters[IN_ARENAS] + info.counters[IN_OWN_MAPPINGS]);
    }
    call = rc_os_library_symbol(RTLD_DEFAULT, "mallinfo");
    if (!call)
        return RC_UNKNOWN;
    narrow_info info = ((narrow_info (*)(void))call)();
    return rc_known((uint64_t)info.counters[IN_ARENAS] + info.counters[IN_OWN_MAPPINGS]);
}

static rc_reading ask_jemalloc(void)
{
    mallctl control = (mallctl)rc_os_library_symbol(RTLD_DEFAULT, "mallctl");
    if (!control)
        return RC_UNKNOWN;
    uint64_t epoch = 1; /* writing it refreshes the statistics */
    size_t bytes = 0;
    size_t size = sizeof bytes;
    control("thread.tcache.flush", NULL, NULL, NULL, 0);
    control("epoch", NULL, NULL, &epoch, sizeof epoch);
    return control("stats.allocated", &bytes, &size, NULL, 0) == 0 ? rc_known(bytes) : RC_UNKNOWN;
}

static rc_reading ask_tcmalloc(void)
{
    rc_os_function call = rc_os_library_symbol(RTLD_DEFAULT, "MallocExtension_GetNumericProperty");
    size_t bytes = 0;
    bool known =
        call && ((int (*)(const char *, size_t *))call)("generic.current_allocated_bytes", &bytes);
    return known ? rc_known(bytes) : RC_UNKNOWN;
}

typedef rc_reading (*counter)(void);

/* An allocator may be loaded and yet not be the one behind malloc, as glibc's is under mimalloc. */
static bool counts_malloc(counter ask)
{
    for (int i = 0; i < PROBES; i++) { /* another thread may free something meanwhile */
        rc_reading before = ask();
        if (!before.valid)
            return false;
        void *volatile block = malloc(PROBE_BYTES);
        bool rose = ask().value >= before.value + PROBE_BYTES / 2;
        free(block);
        if (rose)
            return true;
    }
    return false;
}

static rc_reading heap_bytes(void)
{
    static const counter counters[] = {ask_jemalloc, ask_tcmalloc, ask_glibc};
    static _Atomic counter proven;
    for (size_t i = 0; i < RC_COUNT(counters) && !proven; i++)
        if (counts_malloc(counters[i]))
            proven = counters[i];
    counter ask = proven;
    return ask ? ask() : RC_UNKNOWN;
}

static rc_reading own_field(const char *file, const char *key)
{
    rc_buffer text = {0};
    bool read = rc_procfs_read(&text, "/proc/self/%s", file) == RC_OK;
    rc_reading value = read ? rc_procfs_field(rc_buffer_text(&text), key) : RC_UNKNOWN;
    rc_buffer_free(&text);
    return value;
}

void rc_os_read_use(rc_os_use *out)
{
    out->heap_bytes = heap_bytes();
    out->anonymous_bytes = own_field("smaps_rollup", "Anonymous");
    rc_mappings sum;
    if (!out->anonymous_bytes.valid && rc_mappings_add_up(rc_os_pid(), &sum) == RC_OK)
        out->anonymous_bytes = rc_known(sum.bytes[RC_PAGES_ANONYMOUS]);
    out->mapped_bytes = own_field("status", "VmSize");
}
