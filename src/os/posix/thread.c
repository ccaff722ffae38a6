/* Clocks, locks and threads. */
#include "os/os.h"
#include "os/posix/clock.h"
#include "os/posix/system.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t locks[RC_LOCK_COUNT];
static pthread_once_t locks_made = PTHREAD_ONCE_INIT;

uint64_t rc_os_now_ns(void)
{
    return rc_clock_ns(rc_system_steady_clock);
}

uint64_t rc_os_cpu_ns(void)
{
    return rc_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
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

static void make_anew(void)
{
    for (int i = 0; i < RC_LOCK_COUNT; i++)
        pthread_mutex_init(&locks[i], NULL);
}

/* On macOS a lock counts the threads that wait for it, which a fork doesn't have. */
static void unlock_in_fork(void)
{
    unlock_all();
    make_anew();
}

static void make_locks(void)
{
    make_anew();
    pthread_atfork(lock_all, unlock_all, unlock_in_fork);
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

/* A limit's callback and the GPU's driver run on our threads, and musl's default is 128 KiB. */
static int create_roomy(void *(*body)(void *))
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    size_t stack_bytes = 0;
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    pthread_attr_setstacksize(&attributes, rc_max(stack_bytes, 2 * RC_MIB));
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    error = pthread_create(&thread, &attributes, body, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

rc_status rc_os_thread_start(void *(*body)(void *))
{
    /* The thread inherits a full mask, so that Ctrl-C always lands on one of the program's own. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = create_roomy(body);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error ? RC_ERR_NOMEM : RC_OK;
}

void rc_os_sleep_ns(uint64_t duration_ns)
{
    struct timespec duration = rc_timespec(duration_ns);
    nanosleep(&duration, NULL);
}
