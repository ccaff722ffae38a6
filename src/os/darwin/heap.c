/* The C heap. With no zone named, each of these calls covers every zone. */
#include "os/darwin/libproc.h"
#include "os/guard.h"
#include "os/os.h"
#include "os/use.h"

#include <malloc/malloc.h>

void rc_os_trim_heap(void)
{
    malloc_zone_pressure_relief(NULL, 0);
}

uint64_t rc_os_block_bytes(void *block)
{
    return block ? malloc_size(block) : 0;
}

bool rc_os_calloc_takes_memory(void)
{
    return false;
}

uint64_t rc_os_lazily_freed_bytes(void)
{
    return 0; /* malloc marks such pages as reusable, which takes them out of the footprint */
}

void rc_os_read_use(rc_os_use *out)
{
    malloc_statistics_t heap = {0};
    malloc_zone_statistics(NULL, &heap);
    struct proc_taskinfo task;
    bool read = rc_libproc_info(rc_os_pid(), PROC_PIDTASKINFO, 0, &task, sizeof task) == RC_OK;
    *out = (rc_os_use){
        .heap_bytes = heap.size_in_use ? rc_known(heap.size_in_use) : RC_UNKNOWN,
        .anonymous_bytes = rc_os_held_bytes(rc_os_pid()),
        .mapped_bytes = read ? rc_known(task.pti_virtual_size) : RC_UNKNOWN,
    };
}
