/* Signalling one thread of this process. */
#include "os/guard.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t rc_os_thread_id(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

void rc_os_nudge(uint64_t thread_id)
{
    /* Unlike pthread_kill(), this is safe on a thread that has ended. */
    syscall(SYS_tgkill, getpid(), (pid_t)thread_id, rc_os_nudge_signal);
}
