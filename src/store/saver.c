#include "store/saver.h"

#include "base/table.h"
#include "store/drafts.h"
#include "store/index.h"

#include <stdlib.h>
#include <string.h>

/* A changed byte among small pieces costs a chunk of some 200 KiB, and 1 GiB of them 5,000 files.
 */
enum {
    LARGE_BYTES = 256 << 10,
    JOINED_LEAST_BYTES = 64 << 10,
    JOINED_MOST_BYTES = 1 << 20,
    CUT_BITS = 17,
    COMPARED_BYTES = 128 << 10
};

struct rc_saver {
    rc_store *store;
    rc_store_path path;
    rc_status status;
    rc_index index;
    rc_drafts drafts;
    rc_array stored;    /* of rc_digest: the chunks that this saver has written or compared */
    rc_table positions; /* in `stored`, by a digest's first bytes */
    uint64_t rolling;   /* depends on the last 64 bytes that were joined */
    uint64_t scatter[256];
    size_t length;
    /* Large pieces are copied here too. Another thread may be changing them, and a file that
     * differed from its digest would damage every checkpoint that lists it. */
    uint8_t chunk[RC_CHUNK_MOST_BYTES];
    uint8_t compared[COMPARED_BYTES];
};

static rc_status make_folders(rc_store *store)
{
    rc_path_info info;
    bool is_new = rc_os_path_info(store->folder.data, &info) == RC_ERR_GONE;
    rc_status status = rc_os_folder_make(rc_store_path_of(store, RC_CHUNK_FOLDER).text);
    if (status != RC_OK)
        return rc_store_check(store, status, "made", store->folder.data);
    if (is_new) /* a courtesy, so its failure is none of ours */
        rc_os_path_replace(rc_store_path_of(store, ".gitignore").text, "*\n", 2);
    return RC_OK;
}

rc_status rc_saver_open(rc_store *store, const char *name, rc_saver **out)
{
    *out = NULL;
    rc_store_path path;
    rc_status status = rc_store_index_path(store, name, &path);
    if (status == RC_OK)
        status = make_folders(store);
    if (status == RC_OK)
        status = rc_store_lock(store, false, UINT64_MAX);
    if (status != RC_OK && status != RC_ERR_UNSUPPORTED)
        return status;
    rc_saver *saver = calloc(1, sizeof *saver);
    if (!saver) {
        rc_store_unlock(store);
        return RC_ERR_NOMEM;
    }
    saver->store = saver->drafts.store = store;
    saver->path = path;
    for (uint64_t byte = 0; byte < RC_COUNT(saver->scatter); byte++)
        saver->scatter[byte] = rc_mix(rc_mix(byte + 1));
    *out = saver;
    return RC_OK;
}

void rc_saver_close(rc_saver *saver)
{
    if (!saver)
        return;
    rc_drafts_abandon(&saver->drafts);
    rc_store_unlock(saver->store);
    rc_index_free(&saver->index);
    rc_array_free(&saver->stored);
    rc_table_free(&saver->positions);
    free(saver);
}

/* A file of that name may have been damaged since. Writing it again mends older checkpoints too. */
static bool is_on_disk(rc_saver *saver, const rc_digest *digest)
{
    rc_file file;
    uint64_t size = 0;
    rc_store_path path = rc_store_chunk_path(saver->store, digest);
    bool same = rc_os_file_open(path.text, RC_OPEN_READ, &file) == RC_OK &&
                rc_os_file_size(file, &size) == RC_OK && size == saver->length;
    if (same && size > COMPARED_BYTES)
        rc_os_path_prefetch(path.text);
    for (size_t at = 0; same && at < size; at += COMPARED_BYTES) {
        size_t count = rc_min(COMPARED_BYTES, size - at);
        same = rc_os_file_read(file, at, saver->compared, count) == RC_OK &&
               memcmp(saver->compared, saver->chunk + at, count) == 0;
    }
    rc_os_file_close(&file);
    return same;
}

static rc_status store_once(rc_saver *saver, const rc_digest *digest)
{
    uint64_t key;
    memcpy(&key, digest->bytes, sizeof key);
    uint32_t position = rc_table_get(&saver->positions, key);
    const rc_digest *stored = saver->stored.items;
    if (position != RC_TABLE_ABSENT && rc_digest_compare(&stored[position], digest) == 0)
        return RC_OK;
    rc_digest *added = rc_array_push(&saver->stored, sizeof *added);
    if (!added || !rc_table_set(&saver->positions, key, (uint32_t)saver->stored.count - 1))
        return RC_ERR_NOMEM;
    *added = *digest;
    if (is_on_disk(saver, digest))
        return RC_OK;
    return rc_drafts_add_chunk(&saver->drafts, digest, saver->chunk, saver->length);
}

static void end_chunk(rc_saver *saver)
{
    if (saver->length == 0 || saver->status != RC_OK)
        return;
    rc_digest digest;
    rc_status status = rc_store_digest(saver->store, saver->chunk, saver->length, &digest);
    if (status == RC_OK)
        status = store_once(saver, &digest);
    if (status == RC_OK)
        status = rc_index_add(&saver->index, &digest, saver->length);
    if (status == RC_OK)
        status = rc_store_advance(saver->store, saver->length);
    saver->status = status;
    saver->length = 0;
    saver->rolling = 0;
}

/* How many of the bytes belong to the present chunk. *ends: it ends with them. */
static size_t find_cut(rc_saver *saver, const uint8_t *bytes, size_t count, bool *ends)
{
    size_t most = rc_min(count, JOINED_MOST_BYTES - saver->length);
    size_t taken = rc_min(most, rc_excess(JOINED_LEAST_BYTES, saver->length));
    uint64_t rolling = saver->rolling;
    bool found = false;
    while (taken < most && !found) {
        rolling = (rolling << 1) + saver->scatter[bytes[taken++]];
        found = rolling >> (64 - CUT_BITS) == 0;
    }
    saver->rolling = rolling;
    *ends = found || saver->length + taken == JOINED_MOST_BYTES;
    return taken;
}

rc_status rc_saver_append(rc_saver *saver, const void *bytes, size_t count)
{
    bool large = count >= LARGE_BYTES;
    if (large)
        end_chunk(saver);
    for (size_t done = 0; done < count && saver->status == RC_OK;) {
        const uint8_t *rest = (const uint8_t *)bytes + done;
        bool ends = true;
        size_t taken = large ? rc_min(count - done, RC_CHUNK_MOST_BYTES)
                             : find_cut(saver, rest, count - done, &ends);
        memcpy(saver->chunk + saver->length, rest, taken);
        saver->length += taken;
        done += taken;
        if (ends)
            end_chunk(saver);
    }
    return saver->status;
}

rc_status rc_saver_cut(rc_saver *saver, uint64_t *size_bytes)
{
    end_chunk(saver);
    *size_bytes = saver->index.size_bytes;
    return saver->status;
}

rc_status rc_saver_rewind(rc_saver *saver)
{
    rc_index_free(&saver->index);
    saver->length = 0;
    saver->rolling = 0;
    return saver->status;
}

rc_status rc_saver_commit(rc_saver *saver, const char *about, uint64_t *written_bytes)
{
    if (strchr(about, '\n'))
        return rc_store_fail(saver->store, RC_ERR_INVALID, "its description is not one line");
    end_chunk(saver);
    rc_buffer text = {0};
    rc_buffer_truncate(&saver->index.about, 0);
    rc_buffer_add(&saver->index.about, about);
    if (saver->status == RC_OK)
        saver->status = rc_buffer_status(&saver->index.about);
    if (saver->status == RC_OK)
        saver->status = rc_index_format(saver->store, &saver->index, &text);
    if (saver->status == RC_OK)
        saver->status = rc_drafts_commit(&saver->drafts, saver->path.text, &text);
    rc_buffer_free(&text);
    *written_bytes = saver->drafts.written_bytes;
    return saver->status;
}
