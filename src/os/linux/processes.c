/* Finding processes, and their state. */
#include "os/files.h"
#include "os/linux/process_files.h"
#include "os/linux/stat.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { AUXILIARY_WORDS = 64 };

#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

/* A descriptor for reading, or -1. */
static int open_file(int64_t pid, const char *name)
{
    char path[96];
    if (rc_procfs_has_our_ids()) {
        (void)snprintf(path, sizeof path, "/proc/%lld/%s", (long long)pid, name);
    } else if (pid == rc_os_pid()) {
        (void)snprintf(path, sizeof path, "/proc/self/%s", name);
    } else {
        errno = ENOSYS;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC);
}

int rc_process_open_memory(int64_t pid, const char *name)
{
    return pid == rc_os_pid() ? rc_procfs_open_own(name, O_RDONLY) : open_file(pid, name);
}

rc_status rc_process_read(int64_t pid, const char *name, int *kept, char *text, size_t room)
{
    int fd = kept && *kept >= 0 ? *kept : open_file(pid, name);
    ssize_t count = fd < 0 ? -1 : pread(fd, text, room - 1, 0);
    int error = errno;
    if (kept && (fd == *kept || fd < sysconf(_SC_OPEN_MAX) / 2)) /* the rest are for other uses */
        *kept = fd;
    else if (fd >= 0)
        close(fd);
    if (count < 0)
        return rc_status_from_errno(error);
    text[count] = '\0';
    return RC_OK;
}

/* What the loader was told differs with each start of a program, as addresses are random. */
static uint64_t mark_of_program(int64_t pid)
{
    uint64_t words[AUXILIARY_WORDS] = {0};
    uint64_t mark = 0;
    if (rc_process_read(pid, "auxv", NULL, (char *)words, sizeof words) == RC_OK)
        for (size_t i = 0; i < AUXILIARY_WORDS; i++)
            mark = mark * 31 + words[i];
    return mark;
}

/* gVisor counts no faults, and tells neither of forks nor of new programs. */
static void fill_sandboxed_state(rc_process_state *state)
{
    state->program = mark_of_program(state->pid);
    state->forked = state->program && state->program == mark_of_program(state->parent);
    state->may_have_had_child = true;
}

static rc_status read_state(int64_t pid, int *kept, rc_process_state *out)
{
    char text[RC_STAT_BYTES];
    rc_stat stat;
    rc_status status = rc_process_read(pid, "stat", kept, text, sizeof text);
    if (status == RC_OK)
        status = rc_stat_parse(text, &stat);
    if (status != RC_OK)
        return status;
    *out = stat.state;
    out->pid = pid; /* the file has another, if /proc is that of another namespace */
    if (out->virtual_bytes && !out->faults && !out->forked && !out->program)
        fill_sandboxed_state(out);
    return stat.is_thread ? RC_ERR_GONE : RC_OK;
}

rc_status rc_os_process_look(int64_t pid, rc_process_state *out)
{
    return read_state(pid, NULL, out);
}

rc_process rc_os_process_follow(const rc_process_state *state)
{
    return (rc_process){*state, -1, -1};
}

void rc_os_process_let_go(rc_process *process)
{
    if (process->state_file >= 0)
        close(process->state_file);
    if (process->memory_file >= 0)
        close(process->memory_file);
    process->state_file = process->memory_file = -1;
}

bool rc_os_process_is_there(const rc_process *process)
{
    rc_process_state now;
    return rc_os_process_look(process->state.pid, &now) == RC_OK &&
           now.start_ticks == process->state.start_ticks;
}

rc_status rc_os_process_refresh(rc_process *process)
{
    rc_process_state now;
    rc_status status = read_state(process->state.pid, &process->state_file, &now);
    if (status != RC_OK)
        return status;
    if (now.start_ticks != process->state.start_ticks)
        return RC_ERR_GONE;
    /* A fork stays one when its parent ends, or starts another program. */
    now.forked |= !now.faults && process->state.forked && now.program == process->state.program;
    process->state = now;
    return RC_OK;
}

/* A descriptor can't come to mean another process. Before Linux 5.1 there is only the id. */
static int send_signal(int folder, int64_t pid, int signal)
{
#ifdef SYS_pidfd_send_signal
    long result = syscall(SYS_pidfd_send_signal, folder, signal, NULL, 0);
    if (result == 0 || errno == ESRCH)
        return (int)result;
#endif
    (void)folder;
    return kill((pid_t)pid, signal);
}

rc_status rc_os_process_end(const rc_process *process, bool force)
{
    int64_t pid = process->state.pid;
    int folder = open_file(pid, "");
    rc_status status = rc_os_process_is_there(process) ? RC_OK : RC_ERR_GONE;
    if (status == RC_OK && send_signal(folder, pid, force ? SIGKILL : SIGTERM) != 0)
        status = rc_status_from_errno(errno);
    if (status == RC_OK && process->state.stopped && !force)
        send_signal(folder, pid, SIGCONT);
    if (folder >= 0)
        close(folder);
    return status;
}

static rc_status add_pid(const char *name, void *pids)
{
    int64_t pid = strtoll(name, NULL, 10);
    int64_t *item = pid > 0 ? rc_array_push(pids, sizeof pid) : NULL;
    if (item)
        *item = pid;
    return item || pid <= 0 ? RC_OK : RC_ERR_NOMEM;
}

rc_status rc_process_list(const char *root, rc_array *pids)
{
    if (!*root && !rc_procfs_has_our_ids())
        return RC_ERR_UNSUPPORTED;
    rc_buffer folder = {0};
    rc_buffer_printf(&folder, "%s/proc", root);
    rc_status status = folder.failed ? RC_ERR_NOMEM : rc_os_folder_list(folder.data, add_pid, pids);
    rc_buffer_free(&folder);
    return status;
}

rc_status rc_os_processes_list(rc_array *pids)
{
    return rc_process_list("", pids);
}

rc_reading rc_os_newest_pid(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char text[128];
    ssize_t count = pread(fd, text, sizeof text - 1, 0);
    text[count > 0 ? count : 0] = '\0';
    rc_reading newest = rc_procfs_number(rc_procfs_skip_words(text, 4));
    return newest.value > 0 ? newest : RC_UNKNOWN; /* a sandbox may always say 0 */
}

bool rc_os_pids_are_global(void)
{
    struct stat info;
    return stat("/proc/self/ns/pid", &info) == 0 && info.st_ino == FIRST_PID_NAMESPACE;
}

rc_status rc_os_process_arguments(int64_t pid, rc_buffer *out)
{
    return rc_procfs_read(out, "/proc/%lld/cmdline", (long long)pid);
}

rc_status rc_os_process_environment(int64_t pid, rc_buffer *out)
{
    return rc_procfs_read(out, "/proc/%lld/environ", (long long)pid);
}

rc_status rc_os_process_folder(int64_t pid, rc_buffer *out)
{
    return rc_procfs_read_link(out, "/proc/%lld/cwd", (long long)pid);
}

bool rc_os_process_is_users(int64_t pid)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%lld", (long long)pid);
    struct stat info;
    return stat(path, &info) == 0 && info.st_uid == geteuid();
}
