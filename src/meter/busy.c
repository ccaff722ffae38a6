#include "meter/busy.h"

#include "gpu/allocator.h"
#include "gpu/driver.h"
#include "os/os.h"

#include <string.h>

/* The driver's own period is 1/6 s to 1 s, so no sample speaks for longer than that. */
enum { INTERVAL_NS = 100000000, LONGEST_SAMPLE_US = 1000000 };

/* Under RC_LOCK_BUSY. */
static rc_busy_totals totals[RC_MAX_GPUS];
static uint64_t sampled_us;
static size_t watches;
static int64_t running_in; /* the process that has the thread: a fork's child has none */

static void add_sample(rc_busy_sum *sum, rc_reading percent, uint64_t passed_us)
{
    uint64_t known_us = percent.valid ? rc_min(passed_us, LONGEST_SAMPLE_US) : 0;
    sum->known_us += known_us;
    sum->percent_us += percent.value * known_us;
}

static void sample(void)
{
    uint64_t now_us = rc_os_now_ns() / 1000;
    uint64_t passed_us = rc_max(1, rc_excess(now_us, sampled_us));
    sampled_us = now_us;
    uint32_t devices = rc_allocator_devices();
    for (int i = 0; i < RC_MAX_GPUS && devices >> i; i++) {
        if (!(devices >> i & 1))
            continue;
        rc_card_load load = rc_driver_read_load(i);
        totals[i].watched_us += passed_us;
        add_sample(&totals[i].card, load.busy_percent, passed_us);
        add_sample(&totals[i].memory, load.memory_busy_percent, passed_us);
    }
}

static void *run(void *unused)
{
    for (bool wanted = true; wanted;) {
        rc_os_nap_ns(RC_BELL_BUSY, INTERVAL_NS);
        rc_os_lock(RC_LOCK_BUSY);
        wanted = watches > 0;
        if (wanted)
            sample();
        else
            running_in = 0;
        rc_os_unlock(RC_LOCK_BUSY);
    }
    return unused;
}

/* Loading the driver's library doesn't start the driver. */
static bool machine_has_gpus(void)
{
    static bool asked;
    static bool found;
    for (size_t i = 0; !asked && !found && rc_os_nvml_libraries[i]; i++)
        found = rc_os_library_load(rc_os_nvml_libraries[i]) != NULL;
    asked = true;
    return found || rc_allocator_devices();
}

/* Brings the totals up to now, and keeps them coming. */
static void catch_up(void)
{
    sample();
    if (running_in != rc_os_pid() && machine_has_gpus() && rc_os_thread_start(run) == RC_OK)
        running_in = rc_os_pid();
}

void rc_busy_begin(rc_busy_watch *watch)
{
    rc_os_lock(RC_LOCK_BUSY);
    watches++;
    catch_up();
    memcpy(watch->start, totals, sizeof totals);
    rc_os_unlock(RC_LOCK_BUSY);
}

static bool mean(rc_busy_sum start, rc_busy_sum end, uint64_t watched_us, double *out)
{
    uint64_t known_us = end.known_us - start.known_us;
    if (!known_us || 2 * known_us < watched_us)
        return false;
    *out = (double)(end.percent_us - start.percent_us) / (double)known_us;
    return true;
}

static rc_busy average(const rc_busy_totals *start, const rc_busy_totals *end)
{
    rc_busy out = {0};
    uint64_t watched_us = end->watched_us - start->watched_us;
    out.valid = mean(start->card, end->card, watched_us, &out.percent);
    out.memory_valid = mean(start->memory, end->memory, watched_us, &out.memory_percent);
    return out;
}

void rc_busy_take(rc_busy_watch *watch, rc_busy out[RC_MAX_GPUS])
{
    rc_os_lock(RC_LOCK_BUSY);
    catch_up();
    for (int i = 0; i < RC_MAX_GPUS; i++)
        out[i] = average(&watch->start[i], &totals[i]);
    memcpy(watch->start, totals, sizeof totals);
    rc_os_unlock(RC_LOCK_BUSY);
}

void rc_busy_end(void)
{
    rc_os_lock(RC_LOCK_BUSY);
    if (--watches == 0 && running_in == rc_os_pid())
        rc_os_ring(RC_BELL_BUSY);
    rc_os_unlock(RC_LOCK_BUSY);
}
