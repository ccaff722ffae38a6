/* The memory that the system can't take back from a process. */
#include "os/guard.h"

#include "os/linux/mappings.h"
#include "os/linux/process_files.h"
#include "os/os.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    TEXT_BYTES = 8192, /* the lines that matter follow the list of groups, which may be long */
    UNIT_BYTES = 16384,
    DRIFT_BYTES = 4 << 20
};

/* This process's resident size and its files' part of that, when its mappings were last added up.
 * They are in UNIT_BYTES, so that both fit one word. */
static _Atomic uint64_t last_sum;

static void read_start(int fd, char text[TEXT_BYTES])
{
    ssize_t count = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);
    text[count > 0 ? count : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

static rc_reading file_bytes(int64_t pid, uint64_t resident_bytes)
{
    uint64_t last = pid == rc_os_pid() ? last_sum : 0;
    uint64_t then_bytes = (last >> 32) * UNIT_BYTES;
    if (last &&
        rc_max(then_bytes, resident_bytes) - rc_min(then_bytes, resident_bytes) < DRIFT_BYTES)
        return rc_known((last & UINT32_MAX) * UNIT_BYTES);
    rc_mappings sum;
    if (rc_mappings_add_up(pid, &sum) != RC_OK)
        return RC_UNKNOWN;
    uint64_t all_bytes = rc_mappings_resident_bytes(&sum);
    uint64_t bytes = sum.bytes[RC_PAGES_FILE];
    if (pid == rc_os_pid())
        last_sum = all_bytes / UNIT_BYTES << 32 | bytes / UNIT_BYTES;
    /* A file may have been unmapped since the resident size was read. */
    return rc_known(rc_max(bytes, rc_excess(resident_bytes, all_bytes - bytes)));
}

/* gVisor calls 2 MiB resident for one page that was touched, and all of a shared mapping. Its count
 * for the whole sandbox is of real pages, and no process can hold more than that. */
static uint64_t within_machines_use(uint64_t bytes, char text[TEXT_BYTES])
{
    read_start(open("/proc/meminfo", O_RDONLY | O_CLOEXEC), text);
    uint64_t anonymous_bytes = rc_procfs_field(text, "AnonPages").value;
    uint64_t shared_bytes = rc_procfs_field(text, "Shmem").value;
    return anonymous_bytes ? rc_min(bytes, anonymous_bytes + shared_bytes) : bytes;
}

rc_reading rc_os_held_bytes(int64_t pid)
{
    char text[TEXT_BYTES];
    read_start(rc_process_open_memory(pid, "status"), text);
    rc_reading anonymous = rc_procfs_field(text, "RssAnon");
    rc_reading shared = rc_procfs_field(text, "RssShmem");
    if (anonymous.valid && shared.valid)
        return rc_known(anonymous.value + shared.value);
    rc_reading resident = rc_procfs_field(text, "VmRSS");
    rc_reading files = resident.valid ? file_bytes(pid, resident.value) : RC_UNKNOWN;
    if (!files.valid)
        return RC_UNKNOWN;
    return rc_known(within_machines_use(rc_excess(resident.value, files.value), text));
}

uint64_t rc_os_lazily_freed_bytes(void)
{
    char text[TEXT_BYTES];
    read_start(rc_procfs_open_own("smaps_rollup", O_RDONLY), text);
    return rc_procfs_field(text, "LazyFree").value;
}
