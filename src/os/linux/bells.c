/* The naps of the library's threads, which another thread can cut short. */
#include "os/linux/process_files.h"
#include "os/linux/stat.h"
#include "os/posix/clock.h"
#include "os/posix/system.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>

/* Every copy of the library in a process gives its threads this name. */
#define THREAD_NAME "reclaim-thread"

enum { LOOK_AROUND_NS = 250000000 };

const clockid_t rc_system_steady_clock = CLOCK_MONOTONIC;

static sem_t bells[RC_BELL_COUNT]; /* unlike condition variables, they are whole after a fork */
static pthread_once_t bells_made = PTHREAD_ONCE_INIT;

static _Atomic uint64_t own_threads; /* those that have napped, and not yet ended */
static pthread_key_t farewell;
static bool has_key;

static void count_out(void *unused)
{
    (void)unused;
    own_threads--;
}

static void forget_threads(void)
{
    own_threads = 0;
    pthread_setspecific(farewell, NULL); /* a callback on one of them may have forked */
}

static void make_bells(void)
{
    has_key = pthread_key_create(&farewell, count_out) == 0 &&
              pthread_atfork(NULL, NULL, forget_threads) == 0;
    for (int i = 0; i < RC_BELL_COUNT; i++)
        sem_init(&bells[i], 0, 0);
}

static rc_status find_programs_thread(const char *id, void *context)
{
    rc_buffer *text = context;
    rc_stat thread;
    /* One that has only just ended may have started another, which is not listed. */
    bool found = rc_procfs_read(text, "/proc/self/task/%s/stat", id) != RC_OK ||
                 rc_stat_parse(text->data, &thread) != RC_OK ||
                 !(thread.thread_ended || strcmp(thread.state.name, THREAD_NAME) == 0);
    return found ? RC_ERR_STOPPED : RC_OK;
}

static bool is_left_alone(void)
{
    char line[RC_STAT_BYTES];
    rc_stat first;
    if (rc_process_read(rc_os_pid(), "stat", NULL, line, sizeof line) != RC_OK ||
        rc_stat_parse(line, &first) != RC_OK || !first.thread_ended)
        return false;
    /* Counting is enough with one copy of the library. gVisor lists no threads by now. */
    if (first.threads == own_threads + 1)
        return true;
    rc_buffer text = {0};
    bool alone = rc_os_folder_list("/proc/self/task", find_programs_thread, &text) == RC_OK;
    rc_buffer_free(&text);
    return alone;
}

/* A program whose main() calls pthread_exit() ends with its last thread, which must not be ours. */
static void end_if_left_alone(void)
{
    static _Thread_local uint64_t next_look_ns;
    uint64_t now_ns = rc_os_now_ns();
    if (now_ns < next_look_ns)
        return;
    if (!next_look_ns) {
        prctl(PR_SET_NAME, THREAD_NAME);
        own_threads += has_key && pthread_setspecific(farewell, &farewell) == 0;
    } else if (is_left_alone()) {
        pthread_exit(NULL);
    }
    next_look_ns = now_ns + LOOK_AROUND_NS;
}

bool rc_os_nap_ns(rc_bell bell, uint64_t duration_ns)
{
    pthread_once(&bells_made, make_bells);
    end_if_left_alone();
    struct timespec until = rc_timespec(rc_clock_ns(CLOCK_REALTIME) + duration_ns);
    return sem_timedwait(&bells[bell], &until) == 0;
}

void rc_os_ring(rc_bell bell)
{
    pthread_once(&bells_made, make_bells);
    sem_post(&bells[bell]);
}
