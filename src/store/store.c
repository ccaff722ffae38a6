#include "store/store.h"

#include "os/os.h"

#include <stdio.h>
#include <string.h>

/* With these, every path fits an rc_store_path, and every file name the usual 255 bytes. */
enum { FOLDER_MOST_BYTES = 3700, NAME_MOST_BYTES = 200 };

static const char digits[] = "0123456789abcdef";

rc_digest_text rc_digest_format(const rc_digest *digest)
{
    rc_digest_text out = {{0}};
    for (size_t i = 0; i < RC_DIGEST_BYTES; i++) {
        out.text[2 * i] = digits[digest->bytes[i] >> 4];
        out.text[2 * i + 1] = digits[digest->bytes[i] & 15];
    }
    return out;
}

bool rc_digest_parse(const char *text, rc_digest *out)
{
    *out = (rc_digest){{0}};
    for (size_t i = 0; i < RC_DIGEST_DIGITS; i++) {
        const char *digit = text[i] ? strchr(digits, text[i]) : NULL;
        if (!digit)
            return false;
        out->bytes[i / 2] = (uint8_t)(out->bytes[i / 2] << 4 | (digit - digits));
    }
    return true;
}

int rc_digest_compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(rc_digest));
}

rc_status rc_store_fail(rc_store *store, rc_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rc_buffer_free(&store->problem);
    rc_buffer_vprintf(&store->problem, format, values);
    va_end(values);
    store->error = 0;
    return store->problem.failed ? RC_ERR_NOMEM : status;
}

rc_status rc_store_check(rc_store *store, rc_status status, const char *verb, const char *path)
{
    if (status != RC_OK) {
        int error = rc_os_file_error();
        status = rc_store_fail(store, status, "%s can't be %s: %s", path, verb, strerror(error));
        store->error = error;
    }
    return status;
}

rc_status rc_store_digest(rc_store *store, const void *bytes, size_t count, rc_digest *out)
{
    return store->hooks.digest(store->hooks.context, bytes, count, out) ? RC_OK : RC_ERR_STOPPED;
}

rc_status rc_store_advance(rc_store *store, size_t count)
{
    return store->hooks.advance(store->hooks.context, count) ? RC_OK : RC_ERR_STOPPED;
}

rc_status rc_store_open(rc_store *store, const char *folder, rc_store_hooks hooks)
{
    *store = (rc_store){.hooks = hooks, .lock = RC_NO_FILE};
    if (strlen(folder) > FOLDER_MOST_BYTES)
        return rc_store_fail(store, RC_ERR_INVALID, "the folder's path is too long");
    rc_buffer_add(&store->folder, folder);
    return rc_buffer_status(&store->folder);
}

void rc_store_close(rc_store *store)
{
    rc_store_unlock(store);
    rc_buffer_free(&store->folder);
    rc_buffer_free(&store->problem);
}

rc_store_path rc_store_path_of(const rc_store *store, const char *format, ...)
{
    rc_store_path path;
    size_t length = store->folder.length;
    memcpy(path.text, rc_buffer_text(&store->folder), length);
    path.text[length++] = '/';
    va_list values;
    va_start(values, format);
    (void)vsnprintf(path.text + length, sizeof path.text - length, format, values);
    va_end(values);
    return path;
}

rc_store_path rc_store_chunk_path(const rc_store *store, const rc_digest *digest)
{
    return rc_store_path_of(store, RC_CHUNK_FOLDER "/%s", rc_digest_format(digest).text);
}

/* Why a checkpoint can't have that name, or NULL. */
static const char *objection_to(const char *name, size_t length)
{
    if (length == 0 || length > NAME_MOST_BYTES)
        return "a name has 1 to 200 bytes";
    if (name[0] == '.')
        return "a name can't start with a dot";
    for (size_t i = 0; i < length; i++) {
        if (name[i] == '/' || name[i] == '\\')
            return "a name can't have a slash in it; RECLAIM_DIR sets the folder";
        if ((unsigned char)name[i] < ' ' || name[i] == '\x7f')
            return "a name can't have a control character in it";
    }
    return NULL;
}

rc_status rc_store_index_path(rc_store *store, const char *name, rc_store_path *out)
{
    const char *objection = objection_to(name, strlen(name));
    if (objection)
        return rc_store_fail(store, RC_ERR_INVALID, "%s", objection);
    *out = rc_store_path_of(store, "%s" RC_INDEX_SUFFIX, name);
    return RC_OK;
}

static rc_status add_name(const char *file, void *names)
{
    size_t length = rc_excess(strlen(file), strlen(RC_INDEX_SUFFIX));
    if (strcmp(file + length, RC_INDEX_SUFFIX) == 0 && !objection_to(file, length)) {
        rc_buffer_append(names, file, length);
        rc_buffer_append(names, "", 1);
    }
    return rc_buffer_status(names);
}

rc_status rc_store_list(rc_store *store, rc_buffer *names)
{
    rc_status status = rc_os_folder_list(store->folder.data, add_name, names);
    if (status == RC_ERR_GONE)
        return RC_OK;
    return rc_store_check(store, status, "listed", store->folder.data);
}

rc_status rc_store_remove(rc_store *store, const char *name)
{
    rc_store_path path;
    rc_status status = rc_store_index_path(store, name, &path);
    if (status != RC_OK)
        return status;
    status = rc_os_path_remove(path.text);
    /* Or a power cut could bring the index back, after its chunks have gone. */
    if (status == RC_OK)
        status = rc_os_folder_sync(store->folder.data);
    return rc_store_check(store, status, "removed", path.text);
}

static rc_status wait_for_lock(rc_store *store, bool alone, uint64_t patience_ns)
{
    for (uint64_t start_ns = rc_os_now_ns();;) {
        bool taken = false;
        rc_status status = rc_os_file_try_lock(store->lock, alone, &taken);
        if (status != RC_OK || taken)
            return rc_store_check(store, status, "locked", store->folder.data);
        if (rc_os_now_ns() - start_ns >= patience_ns)
            return rc_store_fail(store, RC_ERR_LIMIT, "another kernel is using the folder");
        if (!store->hooks.pause(store->hooks.context))
            return RC_ERR_STOPPED;
    }
}

rc_status rc_store_lock(rc_store *store, bool alone, uint64_t patience_ns)
{
    rc_store_unlock(store);
    rc_store_path path = rc_store_path_of(store, RC_CHUNK_FOLDER "/lock");
    rc_status status = rc_os_file_open(path.text, RC_OPEN_APPEND, &store->lock);
    if (status == RC_ERR_DENIED) /* it is another user's */
        status = rc_os_file_open(path.text, RC_OPEN_READ, &store->lock);
    if ((status = rc_store_check(store, status, "opened", path.text)) == RC_OK)
        status = wait_for_lock(store, alone, patience_ns);
    if (status != RC_OK)
        rc_store_unlock(store);
    return status;
}

void rc_store_unlock(rc_store *store)
{
    rc_os_file_unlock(store->lock);
    rc_os_file_close(&store->lock);
}
