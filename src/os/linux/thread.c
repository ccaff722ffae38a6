/* Clocks, locks and threads. */
#include "os/os.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_SECOND = 1000000000 };

static pthread_mutex_t locks[RC_LOCK_COUNT];
static sem_t bells[RC_BELL_COUNT]; /* unlike condition variables, they are whole after a fork */
static pthread_once_t locks_made = PTHREAD_ONCE_INIT;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t rc_os_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t rc_os_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

static void lock_all(void)
{
    for (int i = 0; i < RC_LOCK_COUNT; i++)
        pthread_mutex_lock(&locks[i]);
}

static void unlock_all(void)
{
    for (int i = RC_LOCK_COUNT - 1; i >= 0; i--)
        pthread_mutex_unlock(&locks[i]);
}

static void make_locks(void)
{
    for (int i = 0; i < RC_LOCK_COUNT; i++)
        pthread_mutex_init(&locks[i], NULL);
    for (int i = 0; i < RC_BELL_COUNT; i++)
        sem_init(&bells[i], 0, 0);
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

void rc_os_lock(rc_lock lock)
{
    pthread_once(&locks_made, make_locks);
    pthread_mutex_lock(&locks[lock]);
}

void rc_os_unlock(rc_lock lock)
{
    pthread_mutex_unlock(&locks[lock]);
}

int64_t rc_os_pid(void)
{
    return getpid();
}

rc_status rc_os_thread_start(void *(*body)(void *))
{
    /* The thread inherits a full mask, so that Ctrl-C always lands on one of the program's own. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, body, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return RC_ERR_NOMEM;
    pthread_detach(thread);
    return RC_OK;
}

static struct timespec to_timespec(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / NS_PER_SECOND), (long)(time_ns % NS_PER_SECOND)};
}

void rc_os_sleep_ns(uint64_t duration_ns)
{
    struct timespec duration = to_timespec(duration_ns);
    nanosleep(&duration, NULL);
}

bool rc_os_nap_ns(rc_bell bell, uint64_t duration_ns)
{
    pthread_once(&locks_made, make_locks);
    struct timespec until = to_timespec(read_clock(CLOCK_REALTIME) + duration_ns);
    return sem_timedwait(&bells[bell], &until) == 0;
}

void rc_os_ring(rc_bell bell)
{
    pthread_once(&locks_made, make_locks);
    sem_post(&bells[bell]);
}
