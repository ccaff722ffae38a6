#include "os/guard.h"

#include "os/linux/procfs.h"
#include "os/os.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The lines that matter follow the list of groups, which is long on some clusters. */
enum { TEXT_BYTES = 8192 };

static void read_start(int64_t pid, const char *name, char text[TEXT_BYTES])
{
    /* Inside a pid namespace, /proc may be that of another. */
    if (pid == rc_os_pid())
        (void)snprintf(text, TEXT_BYTES, "/proc/self/%s", name);
    else
        (void)snprintf(text, TEXT_BYTES, "/proc/%lld/%s", (long long)pid, name);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);
    text[count > 0 ? count : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

rc_reading rc_os_held_bytes(int64_t pid)
{
    char text[TEXT_BYTES];
    read_start(pid, "status", text);
    rc_reading anonymous = rc_procfs_field(text, "RssAnon");
    rc_reading shared = rc_procfs_field(text, "RssShmem");
    return anonymous.valid && shared.valid ? rc_known(anonymous.value + shared.value) : RC_UNKNOWN;
}

uint64_t rc_os_lazily_freed_bytes(void)
{
    char text[TEXT_BYTES];
    read_start(rc_os_pid(), "smaps_rollup", text);
    return rc_procfs_field(text, "LazyFree").value;
}

uint64_t rc_os_block_bytes(void *block)
{
    return malloc_usable_size(block);
}

uint64_t rc_os_thread_id(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

void rc_os_nudge(uint64_t thread_id)
{
    /* Unlike pthread_kill(), this is safe on a thread that has ended. */
    syscall(SYS_tgkill, getpid(), (pid_t)thread_id, rc_os_nudge_signal);
}
