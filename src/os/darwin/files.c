/* What POSIX lacks for files. */
#include "os/appending.h"
#include "os/posix/system.h"

#include <copyfile.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

const char rc_system_descriptors[] = "/dev/fd";

/* fsync() here leaves the data in the drive's cache. It is still the best that some network file
 * systems can do, but it must not hide a write that failed. */
int rc_system_sync(int fd)
{
    if (fcntl(fd, F_FULLFSYNC) != -1)
        return 0;
    if (errno == EINTR || errno == EIO || errno == ENOSPC || errno == EDQUOT)
        return -1;
    int result = fsync(fd);
    if (result < 0 && errno == ENOTSUP)
        errno = EINVAL; /* POSIX's word for a file that has nothing to sync */
    return result;
}

void rc_os_file_start_sync(rc_file file)
{
    (void)file; /* every call that starts the writing also waits for it */
}

void rc_system_read_ahead(int fd)
{
    struct stat info;
    if (fstat(fd, &info) == 0)
        fcntl(fd, F_RDADVISE,
              &(struct radvisory){.ra_count = (int)rc_min((uint64_t)info.st_size, INT32_MAX)});
}

struct timespec rc_system_changed_at(const struct stat *info)
{
    return info->st_mtimespec;
}

void rc_system_copy_access_list(int from, int to)
{
    fcopyfile(from, to, NULL, COPYFILE_ACL);
}

static bool would_pass_size_limit(rc_file file, size_t count)
{
    struct rlimit limit;
    struct stat info;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           fstat(file.handle, &info) == 0 && S_ISREG(info.st_mode) &&
           (uint64_t)info.st_size + count > limit.rlim_cur;
}

/* Both signals go to the process and not to the thread that writes, so blocking them won't do. */
int rc_os_file_write_quietly(rc_file file, const void *bytes, size_t count)
{
    if (would_pass_size_limit(file, count))
        return EFBIG;
    /* /dev/stdout shares this flag with all who write there, so it is put back. */
    bool was_loud = fcntl(file.handle, F_GETNOSIGPIPE) == 0;
    if (was_loud)
        fcntl(file.handle, F_SETNOSIGPIPE, 1);
    int error = rc_os_file_write(file, bytes, count) == RC_OK ? 0 : rc_os_file_error();
    if (was_loud)
        fcntl(file.handle, F_SETNOSIGPIPE, 0);
    return error;
}
