/* For code that blocks signals and waits for them. */
#ifndef RC_OS_LINUX_SIGNALS_H
#define RC_OS_LINUX_SIGNALS_H

#include "os/os.h"

#include <signal.h>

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
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    (void)raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static inline struct timespec rc_nap_until(uint64_t until_ns)
{
    uint64_t ns = rc_excess(until_ns, rc_os_now_ns());
    return (struct timespec){(time_t)rc_min(ns / 1000000000, INT32_MAX), (long)(ns % 1000000000)};
}

#endif
