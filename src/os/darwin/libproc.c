#include "os/darwin/libproc.h"

#include <errno.h>
#include <mach/mach.h>
#include <stdlib.h>

enum { FIRST_ROOM = 1024 };

/* A larger number would be cut down to some other process's id. */
static bool is_pid(int64_t pid)
{
    return pid > 0 && pid <= INT32_MAX;
}

rc_status rc_libproc_usage(int64_t pid, struct rusage_info_v4 *out)
{
    *out = (struct rusage_info_v4){0};
    if (!is_pid(pid))
        return RC_ERR_GONE;
    bool read = proc_pid_rusage((int)pid, RUSAGE_INFO_V4, (rusage_info_t *)out) == 0;
    return read ? RC_OK : rc_status_from_errno(errno);
}

rc_status rc_libproc_info(int64_t pid, int flavor, uint64_t argument, void *out, size_t bytes)
{
    if (!is_pid(pid))
        return RC_ERR_GONE;
    errno = 0; /* it returns 0 for a failure, not -1 */
    if (proc_pidinfo((int)pid, flavor, argument, out, (int)bytes) == (int)bytes)
        return RC_OK;
    return errno ? rc_status_from_errno(errno) : RC_ERR_IO;
}

static rc_status append_reversed(const pid_t *found, size_t count, rc_array *pids)
{
    while (count-- > 0) {
        if (found[count] <= 0)
            continue; /* the kernel's own task */
        int64_t *item = rc_array_push(pids, sizeof *item);
        if (!item)
            return RC_ERR_NOMEM;
        *item = found[count];
    }
    return RC_OK;
}

/* A list that doesn't fit is cut short without a word. */
rc_status rc_libproc_list(uint32_t kind, uint32_t argument, rc_array *pids)
{
    rc_status status = RC_ERR_LIMIT;
    for (size_t room = FIRST_ROOM; status == RC_ERR_LIMIT && room < INT32_MAX / 4; room *= 4) {
        pid_t *found = malloc(room * sizeof *found);
        if (!found)
            return RC_ERR_NOMEM;
        errno = 0;
        int bytes = proc_listpids(kind, argument, found, (int)(room * sizeof *found));
        if (bytes <= 0)
            status = errno ? rc_status_from_errno(errno) : RC_OK;
        else if ((size_t)bytes < room * sizeof *found)
            status = append_reversed(found, (size_t)bytes / sizeof *found, pids);
        free(found);
    }
    return status;
}

/* An inherited page joins a fork's footprint as soon as it is read, though it was not copied. */
rc_reading rc_libproc_private_bytes(int64_t pid)
{
    uint64_t pages = 0;
    struct proc_regioninfo region = {0};
    for (uint64_t at = 0;
         rc_libproc_info(pid, PROC_PIDREGIONINFO, at, &region, sizeof region) == RC_OK &&
         region.pri_address + region.pri_size > at;
         at = region.pri_address + region.pri_size) {
        if (!(region.pri_protection & VM_PROT_WRITE))
            continue;
        pages += region.pri_private_pages_resident;
        if (region.pri_share_mode == SM_PRIVATE)
            pages += region.pri_pages_swapped_out;
    }
    struct rusage_info_v4 usage;
    if (region.pri_size == 0 || rc_libproc_usage(pid, &usage) != RC_OK)
        return RC_UNKNOWN;
    return rc_known(rc_min(pages * vm_kernel_page_size, usage.ri_phys_footprint));
}
