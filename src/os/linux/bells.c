/* Naps that another thread can cut short. */
#include "os/posix/clock.h"
#include "os/posix/system.h"

#include <pthread.h>
#include <semaphore.h>

const clockid_t rc_system_steady_clock = CLOCK_MONOTONIC;

static sem_t bells[RC_BELL_COUNT]; /* unlike condition variables, they are whole after a fork */
static pthread_once_t bells_made = PTHREAD_ONCE_INIT;

static void make_bells(void)
{
    for (int i = 0; i < RC_BELL_COUNT; i++)
        sem_init(&bells[i], 0, 0);
}

bool rc_os_nap_ns(rc_bell bell, uint64_t duration_ns)
{
    pthread_once(&bells_made, make_bells);
    struct timespec until = rc_timespec(rc_clock_ns(CLOCK_REALTIME) + duration_ns);
    return sem_timedwait(&bells[bell], &until) == 0;
}

void rc_os_ring(rc_bell bell)
{
    pthread_once(&bells_made, make_bells);
    sem_post(&bells[bell]);
}
