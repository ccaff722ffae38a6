#include "log/idle.h"

#include "os/os.h"
#include "os/processes.h"

/* The driver's figure lags by up to a second. A program that only waits for its GPU spins at 100%
 * of a core too, so the CPU alone proves nothing. */
static const double shortest_seconds = 2;
static const double busy_cpu_percent = 80;
static const double idle_gpu_percent = 30;

bool rc_idle_is_starved(double seconds, double cpu_percent, double gpu_busy_percent)
{
    return seconds >= shortest_seconds && cpu_percent >= busy_cpu_percent &&
           gpu_busy_percent < idle_gpu_percent;
}

/* Of this process and its children, such as a loader's workers, living or not. */
static rc_reading family_cpu_ns(void)
{
    rc_array pids = {0};
    rc_reading total = {0, rc_os_processes_list(&pids) == RC_OK};
    int64_t self = rc_os_pid();
    for (size_t i = 0; i < pids.count; i++) {
        rc_process_state state;
        if (rc_os_process_look(((const int64_t *)pids.items)[i], &state) == RC_OK &&
            (state.pid == self || state.parent == self))
            total.value += state.cpu_ns;
    }
    rc_array_free(&pids);
    return total;
}

static rc_idleness busiest_gpu(const rc_idle_watch *watch, const rc_measurement *measured)
{
    rc_idleness most = {.busy_percent = -1,
                        .cpu_percent = 100 * watch->cpu_seconds / watch->seconds};
    for (size_t i = 0; i < measured->gpu_count; i++) {
        int ordinal = measured->gpus[i].ordinal;
        double percent = 100 * watch->busy_seconds[ordinal] / watch->seconds;
        if (percent > most.busy_percent) {
            most.ordinal = ordinal;
            most.busy_percent = percent;
        }
    }
    return most;
}

/* Looking at other processes takes milliseconds, so it is done only while the GPUs are idle. */
static rc_idleness judge(rc_idle_watch *watch, const rc_measurement *measured)
{
    rc_idleness most = busiest_gpu(watch, measured);
    rc_reading family = RC_UNKNOWN;
    if (most.busy_percent < idle_gpu_percent && most.cpu_percent < busy_cpu_percent)
        family = family_cpu_ns();
    rc_reading used_ns = rc_reading_excess(family, watch->family_cpu_ns);
    if (used_ns.valid)
        most.cpu_percent = (double)used_ns.value / 1e7 / watch->seconds;
    most.found = rc_idle_is_starved(watch->seconds, most.cpu_percent, most.busy_percent);
    *watch = (rc_idle_watch){.family_cpu_ns = family, .told = most.found};
    return most;
}

rc_idleness rc_idle_note(rc_idle_watch *watch, const rc_measurement *measured,
                         const rc_busy busy[RC_MAX_GPUS])
{
    bool known = measured->gpu_count > 0 && !watch->told;
    for (size_t i = 0; i < measured->gpu_count; i++) {
        int ordinal = measured->gpus[i].ordinal;
        known = known && busy[ordinal].valid;
        watch->busy_seconds[ordinal] += busy[ordinal].percent / 100 * measured->seconds;
    }
    watch->seconds += measured->seconds;
    watch->cpu_seconds += measured->cpu_seconds;
    if (!known)
        *watch = (rc_idle_watch){.told = watch->told};
    return watch->seconds >= shortest_seconds ? judge(watch, measured) : (rc_idleness){0};
}
