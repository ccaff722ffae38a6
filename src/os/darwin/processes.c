/* Finding processes, their state and their memory. */
#include "os/processes.h"

#include "os/darwin/libproc.h"
#include "os/guard.h"

#include <errno.h>
#include <mach/mach_time.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/proc.h>
#include <sys/sysctl.h>
#include <unistd.h>

enum {
    ZOMBIES_TOO = 1,
    RECENT = 16,         /* processes */
    WRAP_DISTANCE = 1000 /* a recent id that is further ahead is from before ids wrapped around */
};

/* CPU times are in Mach ticks: a nanosecond on Intel, but 125/3 of one on Apple silicon. Rosetta
 * tells a program the former, and still gives it the latter. */
static mach_timebase_info_data_t ask_tick_length(void)
{
    int translated = 0;
    sysctlbyname("sysctl.proc_translated", &translated, &(size_t){sizeof translated}, NULL, 0);
    mach_timebase_info_data_t length = {.numer = 125, .denom = 3};
    if (!translated)
        mach_timebase_info(&length);
    return length;
}

static uint64_t ticks_to_ns(uint64_t ticks)
{
    static _Atomic uint64_t known; /* both halves, so that no thread sees only one */
    uint64_t both = known;
    if (!both) {
        mach_timebase_info_data_t length = ask_tick_length();
        known = both = (uint64_t)length.numer << 32 | length.denom;
    }
    uint64_t numerator = both >> 32;
    uint64_t denominator = rc_max(both & UINT32_MAX, 1);
    return ticks / denominator * numerator + ticks % denominator * numerator / denominator;
}

static void fill_kinship(uint32_t parent, uint32_t status, uint32_t flags, const char *name,
                         rc_process_state *out)
{
    out->parent = parent;
    out->ended = status == SZOMB;
    out->stopped = status == SSTOP;
    out->forked = !(flags & PROC_FLAG_EXEC);
    memcpy(out->name, name, strnlen(name, sizeof out->name - 1));
}

/* Another user's process shows its parent, so that a tree is not cut at `sudo`, but no start. */
static rc_status read_kinship(int64_t pid, rc_process_state *out)
{
    struct proc_bsdinfo full;
    rc_status status = rc_libproc_info(pid, PROC_PIDTBSDINFO, ZOMBIES_TOO, &full, sizeof full);
    if (status == RC_OK) {
        fill_kinship(full.pbi_ppid, full.pbi_status, full.pbi_flags, full.pbi_comm, out);
        out->start_ticks = full.pbi_start_tvsec * 1000000 + full.pbi_start_tvusec;
    } else if (status == RC_ERR_DENIED) {
        struct proc_bsdshortinfo part;
        status = rc_libproc_info(pid, PROC_PIDT_SHORTBSDINFO, ZOMBIES_TOO, &part, sizeof part);
        if (status == RC_OK)
            fill_kinship(part.pbsi_ppid, part.pbsi_status, part.pbsi_flags, part.pbsi_comm, out);
    }
    return status;
}

static void read_use(int64_t pid, rc_process_state *out)
{
    struct rusage_info_v4 usage;
    bool read = rc_libproc_usage(pid, &usage) == RC_OK;
    out->may_have_had_child = !read || usage.ri_child_elapsed_abstime > 0;
    if (!read)
        return;
    memcpy(&out->program, usage.ri_uuid, sizeof out->program); /* the executable's */
    out->cpu_ns = ticks_to_ns(usage.ri_user_time + usage.ri_system_time + usage.ri_child_user_time +
                              usage.ri_child_system_time);
    out->rough_resident_bytes = usage.ri_phys_footprint;
    struct proc_taskinfo task;
    if (rc_libproc_info(pid, PROC_PIDTASKINFO, 0, &task, sizeof task) != RC_OK)
        return;
    out->faults = (uint32_t)task.pti_faults;
    out->virtual_bytes = task.pti_virtual_size;
}

rc_status rc_os_process_look(int64_t pid, rc_process_state *out)
{
    rc_process_state state = {.pid = pid};
    rc_status status = read_kinship(pid, &state);
    if (status == RC_OK) {
        read_use(pid, &state);
        *out = state;
    }
    return status;
}

rc_process rc_os_process_follow(const rc_process_state *state)
{
    return (rc_process){.state = *state};
}

void rc_os_process_let_go(rc_process *process)
{
    (void)process; /* nothing is kept open */
}

rc_status rc_os_process_refresh(rc_process *process)
{
    rc_process_state now;
    rc_status status = rc_os_process_look(process->state.pid, &now);
    if (status != RC_OK)
        return status;
    if (now.start_ticks != process->state.start_ticks)
        return RC_ERR_GONE;
    now.faults = rc_max(now.faults, process->state.faults); /* unreadable once it is ending */
    process->state = now;
    return RC_OK;
}

bool rc_os_process_is_there(const rc_process *process)
{
    rc_process_state now = {0};
    return read_kinship(process->state.pid, &now) == RC_OK &&
           now.start_ticks == process->state.start_ticks;
}

/* A footprint also grows when a fork reads what it inherited. So all of it is given as pages that
 * may be shared, whose growth is not added to a tree's sum until a walk has seen it. */
rc_status rc_os_process_memory(rc_process *process, rc_process_memory *out)
{
    struct rusage_info_v4 usage;
    rc_status status = rc_libproc_usage(process->state.pid, &usage);
    if (status != RC_OK)
        return status;
    if (usage.ri_proc_exit_abstime)
        return RC_ERR_GONE;
    *out = (rc_process_memory){
        .bytes[RC_PAGES_SHARED] = usage.ri_phys_footprint,
        .peak_bytes =
            rc_known(rc_max(usage.ri_lifetime_max_phys_footprint, usage.ri_phys_footprint)),
        .virtual_peak_bytes = process->state.virtual_bytes,
    };
    return RC_OK;
}

rc_reading rc_os_held_bytes(int64_t pid)
{
    struct rusage_info_v4 usage;
    bool alive = rc_libproc_usage(pid, &usage) == RC_OK && !usage.ri_proc_exit_abstime;
    return alive ? rc_known(usage.ri_phys_footprint) : RC_UNKNOWN;
}

/* macOS tells no shares. What a fork has inherited counts as its parent's alone. */
rc_status rc_os_process_walk(rc_process *process, uint64_t others_bytes[RC_PAGES_KINDS])
{
    rc_process_memory memory = {0};
    rc_status status = rc_os_process_memory(process, &memory);
    if (status != RC_OK)
        return status;
    uint64_t all_bytes = memory.bytes[RC_PAGES_SHARED];
    rc_reading own =
        process->state.forked ? rc_libproc_private_bytes(process->state.pid) : rc_known(all_bytes);
    memset(others_bytes, 0, RC_PAGES_KINDS * sizeof *others_bytes);
    others_bytes[RC_PAGES_SHARED] = rc_excess(all_bytes, own.value);
    return own.valid ? RC_OK : RC_ERR_GONE;
}

bool rc_os_process_borrows(rc_process *child, rc_process *parent)
{
    (void)child, (void)parent;
    return false; /* vfork() is fork() since macOS 12, and posix_spawn() borrows nothing */
}

rc_status rc_os_process_end(const rc_process *process, bool force)
{
    pid_t pid = (pid_t)process->state.pid;
    if (!rc_os_process_is_there(process))
        return RC_ERR_GONE;
    if (!process->state.start_ticks)
        return RC_ERR_DENIED; /* it can't be told from a stranger with the same id */
    if (kill(pid, force ? SIGKILL : SIGTERM) != 0)
        return rc_status_from_errno(errno);
    if (process->state.stopped && !force)
        kill(pid, SIGCONT);
    return RC_OK;
}

rc_status rc_os_processes_list(rc_array *pids)
{
    return rc_libproc_list(PROC_ALL_PIDS, 0, pids);
}

/* The newest that still lives. The list starts with it, or with one that has just run exec(). */
rc_reading rc_os_newest_pid(void)
{
    pid_t recent[RECENT] = {0};
    if (proc_listpids(PROC_ALL_PIDS, 0, recent, sizeof recent) <= 0 || recent[0] <= 0)
        return RC_UNKNOWN;
    pid_t newest = recent[0];
    for (size_t i = 1; i < RECENT; i++)
        if (recent[i] > newest && recent[i] - recent[0] < WRAP_DISTANCE)
            newest = recent[i];
    return rc_known((uint64_t)newest);
}

bool rc_os_pids_are_global(void)
{
    return true;
}

bool rc_os_process_is_users(int64_t pid)
{
    struct proc_bsdshortinfo info;
    return rc_libproc_info(pid, PROC_PIDT_SHORTBSDINFO, ZOMBIES_TOO, &info, sizeof info) == RC_OK &&
           info.pbsi_uid == geteuid();
}
