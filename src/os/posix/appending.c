#include "os/appending.h"

#include "os/posix/clock.h"
#include "os/posix/system.h"
#include "os/whole_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int rc_os_file_stamp(rc_file file, rc_stamp *out)
{
    struct stat info;
    if (fstat(file.handle, &info) < 0)
        return errno;
    uint64_t ns = rc_timespec_ns(rc_system_changed_at(&info));
    *out = (rc_stamp){(uint64_t)info.st_dev, info.st_ino, (uint64_t)info.st_size, ns};
    return 0;
}

bool rc_os_path_was_replaced(const char *path, const rc_stamp *stamp)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return errno == ENOENT;
    return info.st_ino != stamp->number;
}

rc_status rc_os_file_open_locked(const char *path, rc_file *out)
{
    rc_status status = rc_os_file_open(path, RC_OPEN_APPEND, out);
    while (status == RC_OK && flock(out->handle, LOCK_EX) < 0 && errno == EINTR)
        continue;
    return status;
}

bool rc_os_path_is_stream(const char *path)
{
    /* These lead to a regular file when the shell has redirected the stream. */
    static const char *const aliases[] = {"/dev/std", "/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < RC_COUNT(aliases); i++)
        if (strncmp(path, aliases[i], strlen(aliases[i])) == 0)
            return true;
    rc_path_info info;
    return rc_os_path_info(path, &info) == RC_OK && !info.is_file && !info.is_folder;
}

int rc_os_stream_open(const char *path, rc_file *out)
{
    out->handle = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (out->handle < 0)
        return errno;
    fcntl(out->handle, F_SETFL, O_APPEND); /* only the opening was not to wait */
    return 0;
}

void rc_os_file_copy_access(rc_file from, rc_file to)
{
    rc_system_copy_access_list(from.handle, to.handle);
    struct stat info;
    if (fstat(from.handle, &info) == 0 && fchown(to.handle, info.st_uid, info.st_gid) < 0)
        (void)!fchown(to.handle, (uid_t)-1, info.st_gid);
}

int rc_os_path_absolute(const char *path, rc_buffer *out)
{
    char folder[PATH_MAX];
    if (path[0] == '/')
        rc_buffer_add(out, path);
    else if (getcwd(folder, sizeof folder))
        rc_buffer_printf(out, "%s/%s", folder[1] ? folder : "", path);
    else
        return errno;
    return out->failed ? ENOMEM : 0;
}
