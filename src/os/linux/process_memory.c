/* Another process's memory, and how much of it is shared. */
#include "os/files.h"
#include "os/linux/mappings.h"
#include "os/linux/process_files.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STATUS_BYTES = 16384, /* the figures follow the list of groups, which may be long */
    ROLLUP_BYTES = 2048,
    COMPARE_MEMORY = 1 /* KCMP_VM */
};

static const char *const resident_keys[] = {"RssAnon", "RssFile", "RssShmem"};
static const char *const share_keys[] = {"Pss_Anon", "Pss_File", "Pss_Shmem"};

static rc_status parse_status(int64_t pid, const char *text, rc_process_memory *out)
{
    const char *figures = strstr(text, "\nVm");
    rc_reading resident = figures ? rc_procfs_field(++figures, "VmRSS") : RC_UNKNOWN;
    if (!resident.valid)
        return RC_ERR_GONE; /* it is ending, and has let go of its memory */
    *out = (rc_process_memory){
        .peak_bytes = rc_procfs_field(figures, "VmHWM"),
        .virtual_peak_bytes = rc_procfs_field(figures, "VmPeak").value,
    };
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
        out->bytes[kind] = rc_procfs_field(figures, resident_keys[kind]).value;
    rc_mappings sum;
    if (!strstr(figures, resident_keys[0]) && rc_mappings_add_up(pid, &sum) == RC_OK) {
        memcpy(out->bytes, sum.bytes, sizeof sum.bytes);
        return RC_OK;
    }
    out->bytes[RC_PAGES_FILE] =
        rc_excess(resident.value, out->bytes[RC_PAGES_ANONYMOUS] + out->bytes[RC_PAGES_SHARED]);
    return RC_OK;
}

typedef struct {
    int64_t pid;
    rc_process_memory *out;
} thread_search;

static rc_status try_thread(const char *thread, void *context)
{
    const thread_search *search = context;
    char text[STATUS_BYTES];
    char name[48];
    (void)snprintf(name, sizeof name, "task/%.20s/status", thread);
    bool found = rc_process_read(search->pid, name, NULL, text, sizeof text) == RC_OK &&
                 parse_status(search->pid, text, search->out) == RC_OK;
    return found ? RC_ERR_STOPPED : RC_OK;
}

rc_status rc_os_process_memory(rc_process *process, rc_process_memory *out)
{
    char text[STATUS_BYTES];
    int64_t pid = process->state.pid;
    rc_status status = rc_process_read(pid, "status", &process->memory_file, text, sizeof text);
    if (status != RC_OK || parse_status(pid, text, out) == RC_OK)
        return status;
    /* The first thread may have ended before the others. */
    (void)snprintf(text, sizeof text, "/proc/%lld/task", (long long)pid);
    status = rc_os_folder_list(text, try_thread, &(thread_search){pid, out});
    return status == RC_ERR_STOPPED ? RC_OK : RC_ERR_GONE;
}

/* Since Linux 5.3, the roll-up has the share of each kind. */
static rc_status walk_by_kind(rc_process *process, uint64_t others_bytes[RC_PAGES_KINDS])
{
    char text[ROLLUP_BYTES];
    rc_process_memory memory;
    rc_status status = rc_process_read(process->state.pid, "smaps_rollup", NULL, text, sizeof text);
    if (status != RC_OK || !rc_procfs_field(text, share_keys[RC_PAGES_ANONYMOUS]).valid)
        return RC_ERR_UNSUPPORTED;
    if ((status = rc_os_process_memory(process, &memory)) != RC_OK)
        return status;
    memory.bytes[RC_PAGES_ANONYMOUS] =
        rc_procfs_field(text, "Anonymous").value; /* as of the walk */
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
        others_bytes[kind] =
            rc_excess(memory.bytes[kind], rc_procfs_field(text, share_keys[kind]).value);
    return RC_OK;
}

rc_status rc_os_process_walk(rc_process *process, uint64_t others_bytes[RC_PAGES_KINDS])
{
    rc_status status = walk_by_kind(process, others_bytes);
    if (status != RC_ERR_UNSUPPORTED)
        return status;
    rc_mappings found;
    rc_process_memory memory;
    if ((status = rc_mappings_add_up(process->state.pid, &found)) != RC_OK ||
        (status = rc_os_process_memory(process, &memory)) != RC_OK)
        return status;
    uint64_t left_bytes = rc_excess(rc_mappings_resident_bytes(&found), found.share_bytes);
    if (!left_bytes && !process->state.faults)
        return RC_ERR_UNSUPPORTED; /* gVisor calls every page a process's own */
    /* Only the sum is known. It goes first to the kinds that are most often shared. */
    for (int kind = RC_PAGES_KINDS - 1; kind >= 0; kind--) {
        others_bytes[kind] = rc_min(left_bytes, memory.bytes[kind]);
        left_bytes -= others_bytes[kind];
    }
    return RC_OK;
}

bool rc_os_process_borrows(rc_process *child, rc_process *parent)
{
    long order =
        syscall(SYS_kcmp, (pid_t)child->state.pid, (pid_t)parent->state.pid, COMPARE_MEMORY, 0, 0);
    if (order >= 0)
        return order == 0;
    /* Containers forbid that call. A real fork starts without its parent's file pages. */
    rc_process_memory own;
    rc_process_memory parents;
    return rc_os_process_memory(child, &own) == RC_OK &&
           rc_os_process_memory(parent, &parents) == RC_OK &&
           own.bytes[RC_PAGES_FILE] == parents.bytes[RC_PAGES_FILE] && own.virtual_peak_bytes &&
           own.virtual_peak_bytes == parents.virtual_peak_bytes;
}
