#include "os/files.h"

#include "os/os.h"
#include "os/posix/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The user's umask narrows both. */
enum { FILE_MODE = 0666, FOLDER_MODE = 0777 };

static _Thread_local int last_error;

int rc_os_file_error(void)
{
    return last_error;
}

static rc_status failure(int error)
{
    last_error = error;
    return rc_status_from_errno(error);
}

/* The status of a system call that returned `result`. */
static rc_status outcome(long result)
{
    return result < 0 ? failure(errno) : RC_OK;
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

rc_status rc_os_file_write(rc_file file, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t written = write(file.handle, (const char *)bytes + done, count - done);
        if (written < 0 && errno != EINTR)
            return failure(errno);
        done += written > 0 ? (size_t)written : 0;
    }
    return RC_OK;
}

void rc_os_overwrite(rc_file file, const void *bytes, size_t count)
{
    ssize_t written = pwrite(file.handle, bytes, count, 0);
    (void)written;
}

rc_status rc_os_file_read(rc_file file, uint64_t offset, void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t got =
            pread(file.handle, (char *)bytes + done, count - done, (off_t)(offset + done));
        if (got == 0) {
            last_error = ENODATA;
            return RC_ERR_PARSE;
        }
        if (got < 0 && errno != EINTR)
            return failure(errno);
        done += got > 0 ? (size_t)got : 0;
    }
    return RC_OK;
}

rc_status rc_os_file_size(rc_file file, uint64_t *size_bytes)
{
    struct stat info;
    if (fstat(file.handle, &info) < 0)
        return failure(errno);
    *size_bytes = (uint64_t)info.st_size;
    return RC_OK;
}

rc_status rc_os_file_truncate(rc_file file, uint64_t size_bytes)
{
    while (ftruncate(file.handle, (off_t)size_bytes) < 0)
        if (errno != EINTR)
            return failure(errno);
    return RC_OK;
}

rc_status rc_os_file_sync(rc_file file)
{
    /* EINVAL: a pipe, or a folder on some network file systems, which have nothing to sync. */
    while (rc_system_sync(file.handle) < 0 && errno != EINVAL)
        if (errno != EINTR)
            return failure(errno);
    return RC_OK;
}

rc_status rc_os_file_try_lock(rc_file file, bool exclusive, bool *taken)
{
    *taken = flock(file.handle, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
    if (*taken || errno == EWOULDBLOCK || errno == EINTR)
        return RC_OK;
    rc_status status = failure(errno);
    bool lacking = last_error == ENOSYS || last_error == ENOLCK || last_error == EOPNOTSUPP;
    return lacking ? RC_ERR_UNSUPPORTED : status;
}

void rc_os_file_unlock(rc_file file)
{
    if (file.handle >= 0)
        flock(file.handle, LOCK_UN);
}

rc_status rc_os_path_info(const char *path, rc_path_info *out)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return failure(errno);
    *out = (rc_path_info){(uint64_t)info.st_size, S_ISREG(info.st_mode), S_ISDIR(info.st_mode)};
    return RC_OK;
}

static rc_status read_whole(rc_file file, uint64_t most_bytes, rc_buffer *out)
{
    uint64_t size = 0;
    rc_status status = rc_os_file_size(file, &size);
    if (status != RC_OK)
        return status;
    if (size > most_bytes) {
        last_error = EFBIG;
        return RC_ERR_LIMIT;
    }
    if (!rc_buffer_reserve(out, size))
        return failure(ENOMEM);
    status = rc_os_file_read(file, 0, out->data, size);
    out->length = status == RC_OK ? size : 0;
    out->data[out->length] = '\0';
    return status;
}

rc_status rc_os_path_read(const char *path, uint64_t most_bytes, rc_buffer *out)
{
    rc_buffer_truncate(out, 0);
    rc_file file;
    rc_status status = rc_os_file_open(path, RC_OPEN_READ, &file);
    if (status == RC_OK)
        status = read_whole(file, most_bytes, out);
    rc_os_file_close(&file);
    return status;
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

/* The length of the part of `path` that names its folder, with the last slash. */
static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static rc_status sync_parent(const char *path)
{
    char parent[PATH_MAX];
    int length = snprintf(parent, sizeof parent, "%.*s.", (int)folder_length(path), path);
    if (length < 0 || (size_t)length >= sizeof parent)
        return failure(ENAMETOOLONG);
    /* A folder that we may write to but not read can't be synced. */
    rc_status status = rc_os_folder_sync(parent);
    return status == RC_ERR_DENIED ? RC_OK : status;
}

/* Machines that share a folder may share process numbers too, so a name may be taken. */
static rc_status open_draft(rc_replacement *replacement)
{
    const char *path = rc_buffer_text(&replacement->path);
    rc_status status;
    do {
        rc_buffer_truncate(&replacement->draft, 0);
        rc_buffer_printf(&replacement->draft, "%.*s.%" PRId64 "-%" PRIx64 RC_DRAFT_SUFFIX,
                         (int)folder_length(path), path, rc_os_pid(), rc_os_now_ns());
        if (replacement->path.failed || replacement->draft.failed)
            return failure(ENOMEM);
        status = rc_os_file_open(replacement->draft.data, RC_OPEN_NEW, &replacement->file);
    } while (status != RC_OK && last_error == EEXIST);
    return status;
}

static void end_replacement(rc_replacement *replacement)
{
    rc_os_file_close(&replacement->file);
    rc_buffer_free(&replacement->path);
    rc_buffer_free(&replacement->draft);
}

rc_status rc_os_replace_begin(const char *path, rc_replacement *out)
{
    *out = (rc_replacement){.file = RC_NO_FILE};
    char resolved[PATH_MAX];
    rc_buffer_add(&out->path, realpath(path, resolved) ? resolved : path);
    rc_status status = open_draft(out);
    struct stat old;
    if (status != RC_OK)
        end_replacement(out);
    else if (stat(path, &old) == 0)
        fchmod(out->file.handle, old.st_mode & FOLDER_MODE);
    return status;
}

rc_status rc_os_replace_commit(rc_replacement *replacement)
{
    rc_status status = rc_os_file_sync(replacement->file);
    if (status == RC_OK)
        status = rc_os_path_rename(replacement->draft.data, replacement->path.data);
    if (status != RC_OK) {
        rc_os_replace_abandon(replacement);
        return status;
    }
    status = sync_parent(replacement->path.data);
    end_replacement(replacement);
    return status;
}

void rc_os_replace_abandon(rc_replacement *replacement)
{
    if (replacement->file.handle >= 0)
        unlink(replacement->draft.data);
    end_replacement(replacement);
}

rc_status rc_os_path_replace(const char *path, const void *bytes, size_t count)
{
    rc_replacement replacement;
    rc_status status = rc_os_replace_begin(path, &replacement);
    if (status == RC_OK)
        status = rc_os_file_write(replacement.file, bytes, count);
    if (status == RC_OK)
        return rc_os_replace_commit(&replacement);
    rc_os_replace_abandon(&replacement);
    return status;
}

static rc_status make_one(const char *path)
{
    if (mkdir(path, FOLDER_MODE) == 0)
        return sync_parent(path);
    int error = errno;
    struct stat info;
    if (stat(path, &info) < 0)
        return failure(error);
    return S_ISDIR(info.st_mode) ? RC_OK : failure(ENOTDIR);
}

rc_status rc_os_folder_make(const char *path)
{
    char part[PATH_MAX];
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof part)
        return failure(length ? ENAMETOOLONG : ENOENT);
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
        return failure(errno);
    rc_status status = RC_OK;
    while (status == RC_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? failure(errno) : RC_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(entry->d_name, context);
    }
    closedir(folder);
    return status;
}
