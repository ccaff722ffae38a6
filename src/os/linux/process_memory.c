/* Another process's memory, and how much of it is shared. */
#include "os/files.h"
#include "os/linux/process_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STATUS_BYTES = 16384, /* the figures follow the list of groups, which may be long */
    COMPARE_MEMORY = 1    /* KCMP_VM */
};

static const char *const resident_keys[] = {"RssAnon", "RssFile", "RssShmem"};
static const char *const share_keys[] = {"Pss_Anon", "Pss_File", "Pss_Shmem"};

static rc_status parse_status(const char *text, rc_process_memory *out)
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
                 parse_status(text, search->out) == RC_OK;
    return found ? RC_ERR_STOPPED : RC_OK;
}

rc_status rc_os_process_memory(rc_process *process, rc_process_memory *out)
{
    char text[STATUS_BYTES];
    int64_t pid = process->state.pid;
    rc_status status = rc_process_read(pid, "status", &process->memory_file, text, sizeof text);
    if (status != RC_OK || parse_status(text, out) == RC_OK)
        return status;
    /* The first thread may have ended before the others. */
    (void)snprintf(text, sizeof text, "/proc/%lld/task", (long long)pid);
    status = rc_os_folder_list(text, try_thread, &(thread_search){pid, out});
    return status == RC_ERR_STOPPED ? RC_OK : RC_ERR_GONE;
}

typedef struct {
    uint64_t resident_bytes;
    uint64_t anonymous_bytes;
    uint64_t share_bytes;
    rc_reading kind_share_bytes[RC_PAGES_KINDS]; /* since Linux 5.3 */
} walk;

/* Before Linux 4.14 there is no roll-up, but an entry for each mapping. */
static rc_status add_up_mappings(int64_t pid, walk *out)
{
    int fd = rc_process_open(pid, "smaps_rollup");
    if (fd < 0 && errno == ENOENT)
        fd = rc_process_open(pid, "smaps");
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        rc_status status = rc_status_from_errno(errno);
        if (fd >= 0)
            close(fd);
        return status;
    }
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        out->resident_bytes += rc_procfs_field(line, "Rss").value;
        out->anonymous_bytes += rc_procfs_field(line, "Anonymous").value;
        out->share_bytes += rc_procfs_field(line, "Pss").value;
        for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
            if (!out->kind_share_bytes[kind].valid)
                out->kind_share_bytes[kind] = rc_procfs_field(line, share_keys[kind]);
    }
    free(line);
    (void)fclose(file);
    return out->resident_bytes ? RC_OK : RC_ERR_GONE;
}

rc_status rc_os_process_walk(rc_process *process, uint64_t others_bytes[RC_PAGES_KINDS])
{
    walk found = {0};
    rc_process_memory memory;
    rc_status status = add_up_mappings(process->state.pid, &found);
    if (status != RC_OK || (status = rc_os_process_memory(process, &memory)) != RC_OK)
        return status;
    if (found.kind_share_bytes[RC_PAGES_ANONYMOUS].valid) {
        memory.bytes[RC_PAGES_ANONYMOUS] = found.anonymous_bytes; /* as of the walk */
        for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
            others_bytes[kind] = rc_excess(memory.bytes[kind], found.kind_share_bytes[kind].value);
        return RC_OK;
    }
    /* Only the sum is known. It goes first to the kinds that are most often shared. */
    uint64_t left_bytes = rc_excess(found.resident_bytes, found.share_bytes);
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
           own.bytes[RC_PAGES_FILE] == parents.bytes[RC_PAGES_FILE] &&
           own.virtual_peak_bytes == parents.virtual_peak_bytes;
}
