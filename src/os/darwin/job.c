/* What POSIX lacks for running a command. Orphans go to launchd, and nobody else can have them. */
#include "os/job.h"

#include "os/darwin/libproc.h"
#include "os/posix/system.h"

#include <crt_externs.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <stdlib.h>
#include <sys/event.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXEC_PATIENCE_NS = 200000000 };

const int rc_system_send_flags = 0;

static pid_t command;
static int events = -1; /* a kqueue that hears of the command's forks and execs */
static bool forked_early;

/* There is no SOCK_SEQPACKET. Our messages are a few bytes, and are read at their own size. */
int rc_system_socket_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return -1;
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        setsockopt(ends[i], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
    }
    return 0;
}

rc_status rc_os_own_path(rc_buffer *out)
{
    char given[PATH_MAX];
    char resolved[PATH_MAX];
    rc_buffer_truncate(out, 0);
    if (_NSGetExecutablePath(given, &(uint32_t){sizeof given}) != 0)
        return RC_ERR_LIMIT;
    if (!realpath(given, resolved))
        return rc_status_from_errno(errno);
    rc_buffer_add(out, resolved);
    return rc_buffer_status(out);
}

char *rc_system_rename(const char *name)
{
    (void)name; /* only the arguments can be changed */
    return (*_NSGetArgv())[0];
}

void rc_system_adopt_orphans(void)
{
    /* They are followed if they were seen before their parents ended. */
}

void rc_system_follow_command(pid_t pid)
{
    command = pid;
    struct kevent wish = {.ident = (uintptr_t)pid,
                          .filter = EVFILT_PROC,
                          .flags = EV_ADD | EV_CLEAR,
                          .fflags = NOTE_FORK | NOTE_EXEC};
    int queue = kqueue();
    if (queue < 0)
        return;
    fcntl(queue, F_SETFD, FD_CLOEXEC);
    if (kevent(queue, &wish, 1, NULL, 0, NULL) == 0)
        events = queue;
    else
        close(queue);
}

/* What has happened since the last call. If that can't be told, anything may have. */
static uint32_t take_events(long patience_ns)
{
    struct kevent heard = {0};
    int count =
        events < 0 ? -1
                   : kevent(events, NULL, 0, &heard, 1, &(struct timespec){.tv_nsec = patience_ns});
    return count < 0 ? NOTE_FORK | NOTE_EXEC : heard.fflags;
}

/* The first exec is ours, and its event comes a moment after it has closed the gate. */
void rc_system_note_start(void)
{
    forked_early = take_events(EXEC_PATIENCE_NS) & NOTE_FORK;
}

/* Each exec starts the peak afresh. */
bool rc_system_may_have_missed_memory(void)
{
    return forked_early || take_events(0) & (NOTE_FORK | NOTE_EXEC);
}

void rc_system_mark_command(void)
{
    /* Nothing that comes from it will be our child. */
}

bool rc_system_is_marked(pid_t pid)
{
    return pid == command;
}

/* ru_maxrss is a resident size, and can't be set beside footprints. */
pid_t rc_system_reap(pid_t pid, int *status, struct rusage *usage, uint64_t *peak_bytes)
{
    struct rusage_info_v4 last;
    *peak_bytes = rc_libproc_usage(pid, &last) == RC_OK ? last.ri_lifetime_max_phys_footprint : 0;
    return wait4(pid, status, 0, usage);
}
