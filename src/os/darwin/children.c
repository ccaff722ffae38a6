/* A process's descendants, and the RAM that they add to its own. */
#include "os/darwin/libproc.h"
#include "os/guard.h"
#include "os/os.h"
#include "os/processes.h"

/* A guess: no Mac has been measured. It is twice what Linux takes. */
enum { WALK_NS_PER_MIB = 20000 };

typedef struct {
    uint64_t budget_ns; /* what is left */
    uint64_t walk_ns;   /* for one fork, which maps all that its parent does */
} allowance;

static rc_reading own_bytes(const rc_process_state *child, allowance *time)
{
    if (!child->forked)
        return rc_os_held_bytes(child->pid);
    uint64_t cost_ns = time->walk_ns + child->rough_resident_bytes / RC_MIB * WALK_NS_PER_MIB;
    if (cost_ns > time->budget_ns)
        return RC_UNKNOWN;
    time->budget_ns -= cost_ns;
    return rc_libproc_private_bytes(child->pid);
}

static bool is_alive(int64_t pid, rc_process_state *out)
{
    return rc_os_process_look(pid, out) == RC_OK && !out->ended;
}

static void add_child(int64_t pid, allowance *time, rc_os_children *out)
{
    rc_process_state child;
    if (!is_alive(pid, &child))
        return;
    rc_reading own = own_bytes(&child, time);
    if (!own.valid && !is_alive(pid, &child))
        return;
    out->count++;
    out->resident_bytes += child.rough_resident_bytes;
    out->least_bytes += own.value;
    out->own_bytes = own.valid && out->own_bytes.valid ? rc_known(out->least_bytes) : RC_UNKNOWN;
}

/* A process under a debugger is listed for two parents. */
static bool is_repeat(const int64_t *pids, size_t index, int64_t first)
{
    for (size_t i = 0; i < index; i++)
        if (pids[i] == pids[index])
            return true;
    return pids[index] == first;
}

rc_status rc_os_read_children(const char *root, int64_t pid, uint64_t budget_ns,
                              rc_os_children *out)
{
    (void)root;
    *out = (rc_os_children){.own_bytes = rc_known(0)};
    if (pid == rc_os_pid() && !rc_os_has_children())
        return RC_OK;
    rc_process_state parent = {0};
    rc_array family = {0};
    rc_status status = rc_os_process_look(pid, &parent);
    allowance time = {budget_ns, parent.rough_resident_bytes / RC_MIB * WALK_NS_PER_MIB};
    if (status == RC_OK)
        status = rc_libproc_list(PROC_PPID_ONLY, (uint32_t)pid, &family);
    for (size_t i = 0; i < family.count && status == RC_OK; i++) {
        if (is_repeat(family.items, i, pid))
            continue;
        int64_t child = ((const int64_t *)family.items)[i];
        add_child(child, &time, out);
        status = rc_libproc_list(PROC_PPID_ONLY, (uint32_t)child, &family);
    }
    if (status != RC_OK)
        out->own_bytes = RC_UNKNOWN;
    rc_array_free(&family);
    return status;
}
