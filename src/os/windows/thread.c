/* Clocks, locks and threads. */
#include "os/copies.h"
#include "os/os.h"
#include "os/windows/process.h"

#include <process.h>
#include <stdlib.h>

enum { NS_PER_MS = 1000000, MOST_OBJECTS = 4 };

/* An ordinary timer ends only on a tick of the clock, every 15.6 ms. This flag is Windows 10's. */
enum { PRECISE_TIMER = 2 };

static SRWLOCK locks[RC_LOCK_COUNT];
static HANDLE volatile bells[RC_BELL_COUNT];

uint64_t rc_os_now_ns(void)
{
    LARGE_INTEGER count;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart;
    uint64_t each_second = (uint64_t)frequency.QuadPart;
    return ticks / each_second * RC_NS_PER_SECOND +
           ticks % each_second * RC_NS_PER_SECOND / each_second;
}

#ifdef __x86_64__
/* Windows counts cycles by the time-stamp counter, whose rate is steady but not published. */
static double ns_per_cycle;

/* The counter and the clock at one moment: the thread may lose the CPU between the two. */
static void read_both(uint64_t *cycles, uint64_t *ns)
{
    uint64_t least_gap = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t now_ns = rc_os_now_ns();
        uint64_t gap = __builtin_ia32_rdtsc() - before;
        if (gap < least_gap) {
            least_gap = gap;
            *cycles = before;
            *ns = now_ns;
        }
    }
}

static BOOL CALLBACK time_the_cycles(INIT_ONCE *once, void *argument, void **context)
{
    (void)once, (void)argument, (void)context;
    uint64_t cycles[2] = {0};
    uint64_t ns[2] = {0};
    read_both(&cycles[0], &ns[0]);
    do
        read_both(&cycles[1], &ns[1]);
    while (ns[1] - ns[0] < NS_PER_MS / 2);
    ns_per_cycle = (double)(ns[1] - ns[0]) / (double)(cycles[1] - cycles[0]);
    return TRUE;
}

static rc_reading cpu_ns_by_cycles(void)
{
    static INIT_ONCE once;
    ULONG64 cycles = 0;
    if (!QueryProcessCycleTime(GetCurrentProcess(), &cycles) || !cycles)
        return RC_UNKNOWN;
    InitOnceExecuteOnce(&once, time_the_cycles, NULL, NULL);
    return rc_known((uint64_t)((double)cycles * ns_per_cycle));
}
#else
static rc_reading cpu_ns_by_cycles(void)
{
    return RC_UNKNOWN;
}
#endif

/* A process's own times move in steps of 15.6 ms, which is longer than many a cell. */
uint64_t rc_os_cpu_ns(void)
{
    rc_reading precise = cpu_ns_by_cycles();
    return precise.valid ? precise.value : rc_win_times(GetCurrentProcess()).cpu_ns;
}

void rc_os_lock(rc_lock lock)
{
    AcquireSRWLockExclusive(&locks[lock]);
}

void rc_os_unlock(rc_lock lock)
{
    ReleaseSRWLockExclusive(&locks[lock]);
}

int64_t rc_os_pid(void)
{
    return GetCurrentProcessId();
}

typedef struct {
    void *(*body)(void *);
} errand;

static unsigned __stdcall run(void *argument)
{
    errand given = *(errand *)argument;
    free(argument);
    given.body(NULL);
    return 0;
}

rc_status rc_os_thread_start(void *(*body)(void *))
{
    rc_os_copies_join();
    errand *given = malloc(sizeof *given);
    if (!given)
        return RC_ERR_NOMEM;
    given->body = body;
    uintptr_t thread = _beginthreadex(NULL, 0, run, given, 0, NULL);
    if (!thread) {
        free(given);
        return RC_ERR_NOMEM;
    }
    CloseHandle(rc_win_handle((rc_file){(int)thread}));
    return RC_OK;
}

size_t rc_win_wait(const HANDLE *objects, size_t count, uint64_t duration_ns)
{
    HANDLE all[MOST_OBJECTS];
    for (size_t i = 0; i < count; i++)
        all[i] = objects[i];
    duration_ns = rc_min(duration_ns, (uint64_t)INT32_MAX * NS_PER_MS);
    DWORD ms = (DWORD)((duration_ns + NS_PER_MS - 1) / NS_PER_MS);
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, PRECISE_TIMER, TIMER_ALL_ACCESS);
    LARGE_INTEGER due = {.QuadPart = -(LONGLONG)(duration_ns / RC_WIN_NS_PER_TICK) - 1};
    bool is_timed = timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE);
    all[count] = timer;
    DWORD woken = WAIT_TIMEOUT;
    if (is_timed || count)
        woken =
            WaitForMultipleObjects((DWORD)count + is_timed, all, FALSE, is_timed ? INFINITE : ms);
    if (woken == WAIT_FAILED || !(is_timed || count))
        Sleep(ms);
    if (timer)
        CloseHandle(timer);
    return rc_min(woken, count);
}

void rc_os_sleep_ns(uint64_t duration_ns)
{
    rc_win_wait(NULL, 0, duration_ns);
}

static HANDLE event_of(rc_bell bell)
{
    if (!bells[bell]) {
        HANDLE made = CreateEventW(NULL, FALSE, FALSE, NULL);
        if (made && InterlockedCompareExchangePointer(&bells[bell], made, NULL))
            CloseHandle(made);
    }
    return bells[bell];
}

bool rc_os_nap_ns(rc_bell bell, uint64_t duration_ns)
{
    HANDLE event = event_of(bell);
    return rc_win_wait(&event, 1, duration_ns) == 0;
}

void rc_os_ring(rc_bell bell)
{
    SetEvent(event_of(bell));
}
