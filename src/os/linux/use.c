/* Each allocator is asked by name at run time, as any of them may come by LD_PRELOAD. */
#include "os/use.h"

#include "os/linux/procfs.h"
#include "os/os.h"

#include <dlfcn.h>

/* glibc's two structures have ten counters each. The old one's wrap at 4 GiB. */
enum { IN_OWN_MAPPINGS = 4, IN_ARENAS = 7, COUNTERS = 10 };

typedef struct {
    size_t counters[COUNTERS];
} wide_info;

typedef struct {
    unsigned counters[COUNTERS];
} narrow_info;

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

static rc_reading ask_jemalloc(rc_os_function call)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) =
        (int (*)(const char *, void *, size_t *, void *, size_t))call;
    uint64_t epoch = 1; /* writing it refreshes the statistics */
    size_t bytes = 0;
    size_t size = sizeof bytes;
    control("thread.tcache.flush", NULL, NULL, NULL, 0);
    control("epoch", NULL, NULL, &epoch, sizeof epoch);
    return control("stats.allocated", &bytes, &size, NULL, 0) == 0 ? rc_known(bytes) : RC_UNKNOWN;
}

static rc_reading ask_tcmalloc(rc_os_function call)
{
    size_t bytes = 0;
    int known = ((int (*)(const char *, size_t *))call)("generic.current_allocated_bytes", &bytes);
    return known ? rc_known(bytes) : RC_UNKNOWN;
}

static rc_reading heap_bytes(void)
{
    rc_os_function call = rc_os_library_symbol(RTLD_DEFAULT, "mallctl");
    if (call)
        return ask_jemalloc(call);
    call = rc_os_library_symbol(RTLD_DEFAULT, "MallocExtension_GetNumericProperty");
    return call ? ask_tcmalloc(call) : ask_glibc();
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
    out->mapped_bytes = own_field("status", "VmSize");
}
