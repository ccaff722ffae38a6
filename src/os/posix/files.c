#include "os/files.h"

#include "os/posix/system.h"
#include "os/whole_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The user's umask narrows both. */
enum { FILE_MODE = 0666, FOLDER_MODE = 0777 };

/* The status of a system call that returned `result`. */
static rc_status outcome(long result)
{
    return result < 0 ? rc_os_file_failure(errno) : RC_OK;
}

static rc_status open_with(const char *path, int flags, rc_file *out)
{
    do
        out->handle = open(path, flags | O_CLOEXEC, FILE_MODE);
    while (out->handle < 0 && errno == EINTR);
    return outcome(out->handle);
}

rc_status rc_os_file_open(const char *path, rc_open_mode mode, rc_file *out)
{
    static const int flags[] = {
        [RC_OPEN_READ] = O_RDONLY | O_NONBLOCK, /* or a named pipe would wait for a writer */
        [RC_OPEN_APPEND] = O_RDWR | O_CREAT | O_APPEND,
        [RC_OPEN_NEW] = O_WRONLY | O_CREAT | O_EXCL,
    };
    return open_with(path, flags[mode], out);
}

void rc_os_file_close(rc_file *file)
{
    if (file->handle >= 0)
        close(file->handle);
    *file = RC_NO_FILE;
}

/* macOS refuses 2 GiB or more. */
static size_t one_go(size_t count)
{
    return rc_min(count, RC_GIB);
}

rc_status rc_os_file_write(rc_file file, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t written = write(file.handle, (const char *)bytes + done, one_go(count - done));
        if (written < 0 && errno != EINTR)
            return rc_os_file_failure(errno);
        done += written > 0 ? (size_t)written : 0;
    }
    return RC_OK;
}

void rc_os_overwrite(rc_file file, uint64_t offset, const void *bytes, size_t count)
{
    ssize_t written = pwrite(file.handle, bytes, count, (off_t)offset);
    (void)written;
}

rc_status rc_os_file_read(rc_file file, uint64_t offset, void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t got =
            pread(file.handle, (char *)bytes + done, one_go(count - done), (off_t)(offset + done));
        if (got == 0) {
            rc_os_file_failure(ENODATA);
            return RC_ERR_PARSE;
        }
        if (got < 0 && errno != EINTR)
            return rc_os_file_failure(errno);
        done += got > 0 ? (size_t)got : 0;
    }
    return RC_OK;
}

rc_status rc_os_file_size(rc_file file, uint64_t *size_bytes)
{
    struct stat info;
    if (fstat(file.handle, &info) < 0)
        return rc_os_file_failure(errno);
    *size_bytes = (uint64_t)info.st_size;
    return RC_OK;
}

rc_status rc_os_file_truncate(rc_file file, uint64_t size_bytes)
{
    while (ftruncate(file.handle, (off_t)size_bytes) < 0)
        if (errno != EINTR)
            return rc_os_file_failure(errno);
    return RC_OK;
}

rc_status rc_os_file_sync(rc_file file)
{
    /* EINVAL: a pipe, or a folder on some network file systems, which have nothing to sync. */
    while (rc_system_sync(file.handle) < 0 && errno != EINVAL)
        if (errno != EINTR)
            return rc_os_file_failure(errno);
    return RC_OK;
}

rc_status rc_os_file_try_lock(rc_file file, bool exclusive, bool *taken)
{
    *taken = flock(file.handle, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
    if (*taken || errno == EWOULDBLOCK || errno == EINTR)
        return RC_OK;
    bool lacking = errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP;
    rc_status status = rc_os_file_failure(errno);
    return lacking ? RC_ERR_UNSUPPORTED : status;
}

void rc_os_file_unlock(rc_file file)
{
    if (file.handle >= 0)
        flock(file.handle, LOCK_UN);
}

rc_file rc_os_file_of(int descriptor)
{
    return (rc_file){descriptor};
}

bool rc_os_file_claim(rc_file file, bool waits)
{
    struct flock all = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(file.handle, waits ? F_SETLKW : F_SETLK, &all) == 0;
}

rc_status rc_os_path_info(const char *path, rc_path_info *out)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return rc_os_file_failure(errno);
    *out = (rc_path_info){(uint64_t)info.st_size, S_ISREG(info.st_mode), S_ISDIR(info.st_mode)};
    return RC_OK;
}

void rc_os_path_prefetch(const char *path)
{
    rc_file file;
    if (rc_os_file_open(path, RC_OPEN_READ, &file) == RC_OK)
        rc_system_read_ahead(file.handle);
    rc_os_file_close(&file);
}

rc_status rc_os_path_remove(const char *path)
{
    return outcome(remove(path));
}

rc_status rc_os_path_rename(const char *from, const char *to)
{
    return outcome(rename(from, to));
}

void rc_os_path_resolve(const char *path, rc_buffer *out)
{
    char resolved[PATH_MAX];
    rc_buffer_add(out, realpath(path, resolved) ? resolved : path);
}

void rc_os_inherit_permissions(const rc_replacement *replacement)
{
    struct stat old;
    if (stat(replacement->path.data, &old) == 0)
        fchmod(replacement->file.handle, old.st_mode & FOLDER_MODE);
}

static rc_status make_one(const char *path)
{
    if (mkdir(path, FOLDER_MODE) == 0)
        return rc_os_sync_parent(path);
    int error = errno;
    struct stat info;
    if (stat(path, &info) < 0)
        return rc_os_file_failure(error);
    return S_ISDIR(info.st_mode) ? RC_OK : rc_os_file_failure(ENOTDIR);
}

rc_status rc_os_folder_make(const char *path)
{
    char part[PATH_MAX];
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof part)
        return rc_os_file_failure(length ? ENAMETOOLONG : ENOENT);
    rc_status status = RC_OK;
    for (size_t end = 1; end <= length && status == RC_OK; end++) {
        if (end < length && path[end] != '/')
            continue;
        memcpy(part, path, end);
        part[end] = '\0';
        status = make_one(part);
    }
    return status;
}

rc_status rc_os_folder_sync(const char *path)
{
    rc_file folder;
    rc_status status = open_with(path, O_RDONLY | O_DIRECTORY, &folder);
    if (folder.handle >= 0)
        status = rc_os_file_sync(folder);
    rc_os_file_close(&folder);
    return status;
}

rc_status rc_os_folder_list(const char *path, rc_folder_visitor visit, void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return rc_os_file_failure(errno);
    rc_status status = RC_OK;
    while (status == RC_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? rc_os_file_failure(errno) : RC_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(entry->d_name, context);
    }
    closedir(folder);
    return status;
}
