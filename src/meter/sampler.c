#include "meter/sampler.h"

#include "os/os.h"

/* A millisecond sees any spike of a few MiB. A process that uses no CPU makes no spikes, so the
 * thread then wakes rarely enough to stay under 0.5% of a core. */
enum { BUSY_INTERVAL_NS = 1000000, IDLE_INTERVAL_NS = 40000000, IDLE_CPU_DIVISOR = 8 };

static bool wanted;
static bool drowsy;
static int64_t running_in; /* the process that has the thread: a fork's child has none */
static uint64_t highest_bytes;

static bool sample(uint64_t next_interval_ns)
{
    rc_os_lock(RC_LOCK_METER);
    bool go_on = wanted;
    if (go_on)
        highest_bytes = rc_max(highest_bytes, rc_os_resident_bytes().value);
    else
        running_in = 0;
    drowsy = next_interval_ns > BUSY_INTERVAL_NS;
    rc_os_unlock(RC_LOCK_METER);
    return go_on;
}

static void *run(void *unused)
{
    uint64_t interval_ns = BUSY_INTERVAL_NS;
    while (sample(interval_ns)) {
        uint64_t cpu_ns = rc_os_cpu_ns();
        bool busy = rc_os_nap_ns(RC_BELL_SAMPLER, interval_ns) ||
                    rc_os_cpu_ns() - cpu_ns > interval_ns / IDLE_CPU_DIVISOR;
        interval_ns = busy ? BUSY_INTERVAL_NS : rc_min(interval_ns * 2, IDLE_INTERVAL_NS);
    }
    return unused;
}

void rc_sampler_start(void)
{
    wanted = true;
    if (running_in == rc_os_pid() && drowsy)
        rc_os_ring(RC_BELL_SAMPLER);
    else if (running_in != rc_os_pid() && rc_os_thread_start(run) == RC_OK)
        running_in = rc_os_pid();
    drowsy = false;
}

void rc_sampler_stop(void)
{
    wanted = false;
}

uint64_t rc_sampler_take(void)
{
    uint64_t taken = highest_bytes;
    highest_bytes = 0;
    return taken;
}
