/* What every POSIX system tells of a process in the same way. */
#include "os/guard.h"
#include "os/os.h"
#include "os/processes.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

const int rc_os_nudge_signal = SIGURG;

uint64_t rc_os_page_bytes(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

bool rc_os_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 || errno != ECHILD;
}

void rc_os_interrupt(int64_t pid, uint64_t start_ticks)
{
    rc_process_state now;
    if (rc_os_process_look(pid, &now) == RC_OK && now.start_ticks == start_ticks)
        kill((pid_t)pid, SIGINT);
}
