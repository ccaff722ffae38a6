/* What POSIX lacks for files. */
#include "os/appending.h"
#include "os/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

const char rc_system_descriptors[] = "/proc/self/fd";

int rc_system_sync(int fd)
{
    return fsync(fd);
}

void rc_os_file_start_sync(rc_file file)
{
    sync_file_range(file.handle, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void rc_system_read_ahead(int fd)
{
    posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED);
}

struct timespec rc_system_changed_at(const struct stat *info)
{
    return info->st_mtim;
}

void rc_system_copy_access_list(int from, int to)
{
    static const char access_list[] = "system.posix_acl_access";
    char list[4096];
    ssize_t length = fgetxattr(from, access_list, list, sizeof list);
    if (length > 0)
        fsetxattr(to, access_list, list, (size_t)length, 0);
}

int rc_os_file_write_quietly(rc_file file, const void *bytes, size_t count)
{
    sigset_t signals;
    sigset_t previous;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    int error = rc_os_file_write(file, bytes, count) == RC_OK ? 0 : rc_os_file_error();
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}
