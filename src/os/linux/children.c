/* A process's descendants, and the RAM that they add to its own. */
#include "os/guard.h"
#include "os/linux/process_files.h"
#include "os/linux/stat.h"
#include "os/os.h"

/* smaps_rollup was measured at 19 ms for 2 GiB. */
enum { WALK_NS_PER_MIB = 10000 };

typedef struct {
    int64_t pid;
    int64_t parent;
    bool ended;
    uint64_t resident_bytes;
    size_t program;         /* the place in the family of the one that started its program */
    uint64_t largest_bytes; /* of that program's processes */
} process;

static rc_status list_processes(const char *root, rc_buffer *text, rc_array *processes)
{
    uint64_t shortages = rc_shortages();
    rc_array pids = {0};
    rc_status status = rc_process_list(root, &pids);
    for (size_t i = 0; i < pids.count && status == RC_OK; i++) {
        long long pid = ((const int64_t *)pids.items)[i];
        rc_stat stat;
        if (rc_procfs_read(text, "%s/proc/%lld/stat", root, pid) != RC_OK ||
            rc_stat_parse(text->data, &stat) != RC_OK)
            continue; /* it has just ended */
        process *added = rc_array_push(processes, sizeof *added);
        if (added)
            *added = (process){.pid = pid,
                               .parent = stat.state.parent,
                               .ended = stat.thread_ended,
                               .resident_bytes = stat.state.rough_resident_bytes};
    }
    rc_array_free(&pids);
    return rc_shortages() == shortages ? status : RC_ERR_NOMEM;
}

static void swap(process *a, process *b)
{
    process kept = *a;
    *a = *b;
    *b = kept;
}

/* Moves `pid` and then its descendants to the front, and returns how many those are. */
static size_t gather_family(process *all, size_t count, int64_t pid)
{
    size_t family = 0;
    for (size_t i = 0; i < count && !family; i++)
        if (all[i].pid == pid)
            swap(&all[family++], &all[i]);
    for (size_t parent = 0; parent < family; parent++)
        for (size_t i = family; i < count; i++)
            if (all[i].parent == all[parent].pid)
                swap(&all[family++], &all[i]);
    return family;
}

/* Proportional shares add up to each page once. Taking away the parent's pages leaves those that
 * only its descendants map. File pages are left out: the system can take them back. */
static rc_reading own_bytes(const char *root, const process *family, size_t count, rc_buffer *text)
{
    uint64_t shares = 0;
    for (size_t i = 0; i < count; i++) {
        rc_status status =
            rc_procfs_read(text, "%s/proc/%lld/smaps_rollup", root, (long long)family[i].pid);
        if (i > 0 && (status == RC_ERR_GONE || family[i].ended))
            continue;
        rc_reading anonymous = rc_procfs_field(rc_buffer_text(text), "Pss_Anon");
        rc_reading shared = rc_procfs_field(rc_buffer_text(text), "Pss_Shmem");
        if (status != RC_OK || !anonymous.valid || !shared.valid)
            return RC_UNKNOWN;
        shares += anonymous.value + shared.value;
    }
    rc_procfs_read(text, "%s/proc/%lld/status", root, (long long)family[0].pid);
    rc_reading rest =
        rc_reading_excess(rc_known(shares), rc_procfs_field(rc_buffer_text(text), "RssAnon"));
    return rc_reading_excess(rest, rc_procfs_field(rc_buffer_text(text), "RssShmem"));
}

static uint64_t anonymous_bytes(int64_t pid, bool *forked)
{
    rc_process_state state;
    if (rc_os_process_look(pid, &state) != RC_OK)
        return 0;
    rc_process followed = rc_os_process_follow(&state);
    rc_process_memory memory = {0};
    rc_os_process_memory(&followed, &memory);
    rc_os_process_let_go(&followed);
    *forked = state.forked;
    return memory.bytes[RC_PAGES_ANONYMOUS];
}

/* Only forks share anonymous pages. So each program adds what its largest process has. */
static uint64_t least_bytes(process *family, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bool forked = true;
        uint64_t own = anonymous_bytes(family[i].pid, &forked);
        family[i].program = i;
        for (size_t parent = 0; forked && parent < i; parent++)
            if (family[parent].pid == family[i].parent)
                family[i].program = family[parent].program;
        uint64_t *largest_bytes = &family[family[i].program].largest_bytes;
        bytes += i > 0 ? rc_excess(own, *largest_bytes) : 0;
        *largest_bytes = rc_max(*largest_bytes, own);
    }
    return bytes;
}

rc_status rc_os_read_children(const char *root, int64_t pid, uint64_t budget_ns,
                              rc_os_children *out)
{
    *out = (rc_os_children){.own_bytes = rc_known(0)};
    if (!*root && pid == rc_os_pid() && !rc_os_has_children())
        return RC_OK;

    out->own_bytes = RC_UNKNOWN;
    rc_buffer text = {0};
    rc_array processes = {0};
    rc_status status = list_processes(root, &text, &processes);
    if (status != RC_OK)
        goto cleanup;
    process *family = processes.items;
    size_t count = family ? gather_family(family, processes.count, pid) : 0;
    if (count == 0) {
        status = RC_ERR_GONE;
        goto cleanup;
    }
    for (size_t i = 1; i < count; i++) {
        out->count += !family[i].ended;
        out->resident_bytes += family[i].resident_bytes;
    }
    uint64_t walked = out->resident_bytes + family[0].resident_bytes;
    if (out->count == 0) {
        out->own_bytes = rc_known(0);
    } else if (walked / RC_MIB * WALK_NS_PER_MIB <= budget_ns) {
        out->own_bytes = own_bytes(root, family, count, &text);
        if (!out->own_bytes.valid && !*root)
            out->least_bytes = least_bytes(family, count);
    }
cleanup:
    rc_array_free(&processes);
    rc_buffer_free(&text);
    return status;
}
