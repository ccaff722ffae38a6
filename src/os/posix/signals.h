/* For code that blocks signals and waits for them. */
#ifndef RC_OS_POSIX_SIGNALS_H
#define RC_OS_POSIX_SIGNALS_H

#include <signal.h>
#include <stddef.h>

static inline sigset_t rc_signal_alone(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

/* Lets a blocked signal do to us what it does by default. */
static inline void rc_signal_suffer(int signal)
{
    sigset_t set = rc_signal_alone(signal);
    struct sigaction before;
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    (void)raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (before.sa_handler != SIG_IGN) /* which would discard one that has just come */
        sigaction(signal, &before, NULL);
}

#endif
