/* Naps that another thread can cut short. macOS has no unnamed semaphores. */
#include "os/posix/clock.h"
#include "os/posix/system.h"

#include <pthread.h>

/* CLOCK_MONOTONIC here counts in microseconds, and runs on while the machine sleeps. */
const clockid_t rc_system_steady_clock = CLOCK_UPTIME_RAW;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool rung;
} bell_state;

static bell_state bells[RC_BELL_COUNT];
static pthread_once_t bells_made = PTHREAD_ONCE_INIT;

static void make_anew(void)
{
    for (int i = 0; i < RC_BELL_COUNT; i++)
        bells[i] = (bell_state){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
}

static void make_bells(void)
{
    make_anew();
    pthread_atfork(NULL, NULL, make_anew); /* or a fork's would list sleepers that it lacks */
}

static bell_state *take(rc_bell bell)
{
    pthread_once(&bells_made, make_bells);
    pthread_mutex_lock(&bells[bell].lock);
    return &bells[bell];
}

bool rc_os_nap_ns(rc_bell bell, uint64_t duration_ns)
{
    uint64_t until_ns = rc_os_now_ns() + duration_ns;
    bell_state *state = take(bell);
    while (!state->rung && rc_os_now_ns() < until_ns) {
        struct timespec nap = rc_nap_until(until_ns);
        pthread_cond_timedwait_relative_np(&state->changed, &state->lock, &nap);
    }
    bool rung = state->rung;
    state->rung = false;
    pthread_mutex_unlock(&state->lock);
    return rung;
}

void rc_os_ring(rc_bell bell)
{
    bell_state *state = take(bell);
    state->rung = true;
    pthread_cond_signal(&state->changed);
    pthread_mutex_unlock(&state->lock);
}
