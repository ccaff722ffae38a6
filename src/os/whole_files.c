/* Reading, replacing and taking turns at whole files, which is the same on every system. */
#include "os/whole_files.h"

#include "os/dialect.h"
#include "os/os.h"

#include <errno.h>
#include <inttypes.h>

static _Thread_local int last_error;

int rc_os_file_error(void)
{
    return last_error;
}

rc_status rc_os_file_failure(int error)
{
    last_error = error;
    return rc_status_from_errno(error);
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
        return rc_os_file_failure(ENOMEM);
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

/* A folder that we may write to but not read can't be synced. */
static rc_status sync_if_readable(const char *folder)
{
    rc_status status = rc_os_folder_sync(folder);
    return status == RC_ERR_DENIED ? RC_OK : status;
}

rc_status rc_os_sync_parent(const char *path)
{
    rc_buffer parent = {0};
    rc_buffer_printf(&parent, "%.*s.", (int)rc_os_folder_length(path), path);
    rc_status status = parent.failed ? rc_os_file_failure(ENOMEM) : sync_if_readable(parent.data);
    rc_buffer_free(&parent);
    return status;
}

/* Machines that share a folder may share process numbers too, so a name may be taken. */
static rc_status open_draft(rc_replacement *replacement)
{
    const char *path = rc_buffer_text(&replacement->path);
    rc_status status;
    do {
        rc_buffer_truncate(&replacement->draft, 0);
        rc_buffer_printf(&replacement->draft, "%.*s.%" PRId64 "-%" PRIx64 RC_DRAFT_SUFFIX,
                         (int)rc_os_folder_length(path), path, rc_os_pid(), rc_os_now_ns());
        if (replacement->path.failed || replacement->draft.failed)
            return rc_os_file_failure(ENOMEM);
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
    rc_os_path_resolve(path, &out->path);
    rc_status status = open_draft(out);
    if (status != RC_OK)
        end_replacement(out);
    else
        rc_os_inherit_permissions(out);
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
    /* It is done, so no lack of memory may fail it now. Up to its dot, the draft names the folder.
     */
    rc_buffer_truncate(&replacement->draft, rc_os_folder_length(replacement->path.data) + 1);
    status = sync_if_readable(replacement->draft.data);
    end_replacement(replacement);
    return status;
}

void rc_os_replace_abandon(rc_replacement *replacement)
{
    int cause = last_error;
    if (replacement->file.handle >= 0)
        rc_os_path_remove(replacement->draft.data);
    last_error = cause;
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

int rc_os_file_take_turn(const char *path, rc_file *out, rc_stamp *stamp)
{
    /* Some network drives give a file another number each time that it is opened. */
    enum { MOST_TRIES = 1000 };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (rc_os_file_open_locked(path, out) != RC_OK)
            return last_error;
        int error = rc_os_file_stamp(*out, stamp);
        if (!error && !rc_os_path_was_replaced(path, stamp))
            return 0;
        rc_os_file_close(out);
        if (error)
            return error;
    }
    return EBUSY;
}
