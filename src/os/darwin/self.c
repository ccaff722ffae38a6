/* This process's footprint and its peak. The kernel keeps a peak that can be restarted, but the
 * call that does so is private, so it is looked up by name and tried before it is trusted. */
#include "os/darwin/libproc.h"
#include "os/guard.h"
#include "os/os.h"
#include "os/posix/spike_page.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TOLERANCE_BYTES = 256 << 10, /* the count is not batched, but it includes page tables */
    TRIAL_BYTES = 1 << 20,
    TRIALS = 5 /* another thread may spoil one */
};

typedef int (*restarter)(pid_t);

static bool tried;
static restarter restart; /* NULL unless it has been seen to work */

rc_status rc_os_read_memory(rc_os_memory *out)
{
    *out = (rc_os_memory){0};
    struct rusage_info_v4 usage;
    rc_status status = rc_libproc_usage(rc_os_pid(), &usage);
    if (status != RC_OK)
        return status;
    /* A restart sets the counter to 0, where it stays until the footprint moves. Another copy of
     * this library may have restarted it before this one has tried. */
    uint64_t peak_bytes = tried && !restart ? usage.ri_lifetime_max_phys_footprint
                                            : usage.ri_interval_max_phys_footprint;
    *out = (rc_os_memory){
        .resident_bytes = rc_known(usage.ri_phys_footprint),
        .mapped_bytes = rc_known(0), /* a file's pages are no part of a footprint */
        .peak_bytes = rc_known(rc_max(peak_bytes, usage.ri_phys_footprint)),
        .tolerance_bytes = TOLERANCE_BYTES,
    };
    return RC_OK;
}

/* The counter must hold a spike that is over, and must then forget it. */
static bool passes_trial(restarter call)
{
    pid_t pid = getpid();
    void *block = mmap(NULL, TRIAL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (block == MAP_FAILED)
        return false;
    struct rusage_info_v4 during;
    struct rusage_info_v4 after;
    memset(block, 1, TRIAL_BYTES);
    rc_status status = rc_libproc_usage(pid, &during);
    munmap(block, TRIAL_BYTES);
    uint64_t midway = rc_excess(during.ri_phys_footprint, TRIAL_BYTES / 2);
    bool held = status == RC_OK && rc_libproc_usage(pid, &after) == RC_OK &&
                after.ri_phys_footprint < midway && after.ri_interval_max_phys_footprint > midway;
    return held && call(pid) == 0 && rc_libproc_usage(pid, &after) == RC_OK &&
           after.ri_interval_max_phys_footprint < midway;
}

/* Returns the peak that the trial has wiped. */
static uint64_t try_restarting(void)
{
    rc_os_memory before;
    rc_os_read_memory(&before);
    restarter call = (restarter)rc_os_library_symbol(RTLD_DEFAULT, "proc_reset_footprint_interval");
    for (int i = 0; call && !restart && i < TRIALS; i++)
        restart = passes_trial(call) ? call : NULL;
    tried = true;
    return before.peak_bytes.value;
}

static uint64_t page_faults(void)
{
    struct proc_taskinfo task = {0};
    rc_libproc_info(rc_os_pid(), PROC_PIDTASKINFO, 0, &task, sizeof task);
    return (uint32_t)task.pti_faults;
}

rc_status rc_os_restart_peak(rc_os_memory *out, uint64_t *ceiling_bytes)
{
    uint64_t wiped_bytes = tried ? 0 : try_restarting();
    uint64_t faults = page_faults();
    rc_status status = rc_os_read_memory(out);
    if (status != RC_OK)
        return status;
    out->peak_bytes.value = rc_max(out->peak_bytes.value, wiped_bytes);
    if (!restart || restart(getpid()) != 0)
        return RC_ERR_UNSUPPORTED;
    faults = rc_excess(page_faults(), faults); /* other threads' */
    *ceiling_bytes = out->resident_bytes.value + faults * rc_os_page_bytes();
    return RC_OK;
}

rc_reading rc_os_resident_bytes(void)
{
    return rc_os_held_bytes(rc_os_pid());
}

/* A monitor reads the peak of a process's whole life, which no restart touches. So programs have
 * nothing to tell it, and its page stays empty. */

rc_spikes *rc_os_spikes_open(void)
{
    static rc_spikes page;
    return &page;
}

rc_spikes *rc_system_find_spikes(const rc_process_state *ancestor)
{
    (void)ancestor;
    return NULL;
}
