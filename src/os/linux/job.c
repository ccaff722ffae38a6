/* What POSIX lacks for running a command. */
#include "os/job.h"

#include "os/linux/procfs.h"
#include "os/posix/system.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

const int rc_system_send_flags = MSG_NOSIGNAL;

int rc_system_socket_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

rc_status rc_os_own_path(rc_buffer *out)
{
    return rc_procfs_read_link(out, "/proc/self/exe");
}

char *rc_system_rename(const char *name)
{
    prctl(PR_SET_NAME, name);
    return program_invocation_name;
}

void rc_system_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void rc_system_follow_command(pid_t pid)
{
    (void)pid; /* all that it leaves comes to us */
}

void rc_system_note_start(void)
{
    /* The peak that wait4() gives covers every program that a process has run. */
}

bool rc_system_may_have_missed_memory(void)
{
    return false;
}

/* Orphans of strangers come to us as well. The command's are told from them by an inherited limit
 * that has had no effect since Linux 2.4. */
void rc_system_mark_command(void)
{
    struct rlimit locks;
    if (getrlimit(RLIMIT_LOCKS, &locks) == 0 && locks.rlim_cur-- > 0)
        setrlimit(RLIMIT_LOCKS, &locks);
}

bool rc_system_is_marked(pid_t pid)
{
    struct rlimit ours;
    struct rlimit its;
    return getrlimit(RLIMIT_LOCKS, &ours) == 0 && prlimit(pid, RLIMIT_LOCKS, NULL, &its) == 0 &&
           its.rlim_cur < ours.rlim_cur;
}

pid_t rc_system_reap(pid_t pid, int *status, struct rusage *usage, uint64_t *peak_bytes)
{
    pid_t reaped = wait4(pid, status, 0, usage);
    *peak_bytes = (uint64_t)usage->ru_maxrss * RC_KIB;
    return reaped;
}
