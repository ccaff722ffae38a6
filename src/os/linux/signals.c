/* Taking blocked signals in turn. */
#include "os/posix/system.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int watched = -1;

void rc_system_keep_signals(const sigset_t *set)
{
    (void)set; /* Linux never discards a blocked signal */
}

static rc_signal_origin origin_of(const siginfo_t *info)
{
    int number = info->si_signo;
    if (info->si_code != SI_KERNEL)
        return info->si_pid == getpid() ? RC_FROM_OURSELVES : RC_FROM_PROCESS;
    if (number == SIGXCPU)
        return RC_FROM_OURSELVES;
    /* A hang-up goes to the session's leader alone, with a SIGCONT. */
    bool typed = number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
    return typed ? RC_FROM_TERMINAL : RC_FROM_UNKNOWN;
}

bool rc_system_take_signal(const sigset_t *set, struct timespec patience, rc_signal *out)
{
    siginfo_t info;
    if (sigtimedwait(set, &info, &patience) <= 0)
        return false;
    *out = (rc_signal){info.si_signo, origin_of(&info), info.si_pid, info.si_code == SI_QUEUE,
                       info.si_value};
    return true;
}

void rc_system_send_signal(pid_t pid, const rc_signal *signal)
{
    if (signal->has_value)
        sigqueue(pid, signal->number, signal->value);
    else
        kill(pid, signal->number);
}

void rc_system_watch_signals(const sigset_t *set)
{
    watched = signalfd(-1, set, SFD_CLOEXEC);
    if (watched >= 0)
        sigprocmask(SIG_BLOCK, set, NULL);
}

rc_waking rc_system_await_screen(bool keys, struct timespec patience, int *signal)
{
    struct pollfd sources[] = {
        {.fd = watched, .events = POLLIN},
        {.fd = keys ? STDIN_FILENO : -1, .events = POLLIN},
        {.fd = STDOUT_FILENO},
    };
    if (ppoll(sources, RC_COUNT(sources), &patience, NULL) <= 0)
        return RC_WOKE_NOT;
    if (!sources[0].revents)
        return sources[1].revents ? RC_WOKE_KEYS : RC_WOKE_UNREAD;
    struct signalfd_siginfo info;
    *signal = read(watched, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : SIGTERM;
    return RC_WOKE_SIGNAL;
}
