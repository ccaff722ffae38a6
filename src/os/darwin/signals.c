/* Taking blocked signals in turn, without sigtimedwait(). Each is given a handler, since macOS
 * discards one that would be ignored even while it is blocked. It doesn't note who sent a blocked
 * signal either. */
#include "os/posix/signals.h"
#include "os/posix/clock.h"
#include "os/posix/system.h"

#include <poll.h>
#include <sys/select.h>
#include <unistd.h>

enum { LOOK_AT_OUTPUT_NS = 250000000 };

static volatile sig_atomic_t caught[NSIG];
static sigset_t watched;

static void note(int signal)
{
    caught[signal] = 1;
}

void rc_system_keep_signals(const sigset_t *set)
{
    struct sigaction action = {.sa_handler = note};
    sigfillset(&action.sa_mask);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(set, signal) == 1)
            sigaction(signal, &action, NULL);
}

static int take_waiting(const sigset_t *set)
{
    sigset_t pending;
    sigemptyset(&pending);
    sigpending(&pending);
    for (int signal = 1; signal < NSIG; signal++) {
        if (sigismember(set, signal) != 1)
            continue;
        if (caught[signal]) {
            caught[signal] = 0;
            return signal;
        }
        sigset_t one = rc_signal_alone(signal);
        int taken;
        if (sigismember(&pending, signal) == 1 && sigwait(&one, &taken) == 0)
            return taken;
    }
    return 0;
}

/* Returns a signal of `set`, or 0. They are unblocked only while pselect() sleeps, so none can
 * come between the look and the sleep. poll() would not do: it fails on /dev/tty. */
static int await(const sigset_t *set, struct timespec patience, bool *keys)
{
    int signal = take_waiting(set);
    if (signal)
        return signal;
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int i = 1; i < NSIG; i++)
        if (sigismember(set, i) == 1)
            sigdelset(&mask, i);
    fd_set input;
    FD_ZERO(&input);
    if (*keys)
        FD_SET(STDIN_FILENO, &input);
    *keys = pselect(STDIN_FILENO + 1, &input, NULL, NULL, &patience, &mask) > 0;
    return take_waiting(set);
}

bool rc_system_take_signal(const sigset_t *set, struct timespec patience, rc_signal *out)
{
    int number = await(set, patience, &(bool){false});
    bool ours = number == SIGPIPE || number == SIGXFSZ || number == SIGXCPU;
    *out = (rc_signal){.number = number, .origin = ours ? RC_FROM_OURSELVES : RC_FROM_UNKNOWN};
    return number != 0;
}

void rc_system_send_signal(pid_t pid, const rc_signal *signal)
{
    kill(pid, signal->number);
}

void rc_system_watch_signals(const sigset_t *set)
{
    watched = *set;
    sigprocmask(SIG_BLOCK, set, NULL);
    rc_system_keep_signals(set);
}

/* The end is reported only to one who asks for room to write, and so can't be waited for. */
static bool output_is_unread(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&output, 1, 0) > 0 && output.revents & (POLLHUP | POLLERR);
}

rc_waking rc_system_await_screen(bool keys, struct timespec patience, int *signal)
{
    uint64_t until_ns = rc_os_now_ns() + rc_timespec_ns(patience);
    do {
        bool typed = keys;
        struct timespec nap = rc_nap_until(rc_min(until_ns, rc_os_now_ns() + LOOK_AT_OUTPUT_NS));
        if ((*signal = await(&watched, nap, &typed)))
            return RC_WOKE_SIGNAL;
        if (typed)
            return RC_WOKE_KEYS;
        if (output_is_unread())
            return RC_WOKE_UNREAD;
    } while (rc_os_now_ns() < until_ns);
    return RC_WOKE_NOT;
}
