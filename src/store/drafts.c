#include "store/drafts.h"

#include "os/os.h"

#include <inttypes.h>

static rc_store_path path_of(const rc_drafts *drafts, const rc_draft *draft)
{
    return rc_store_path_of(drafts->store, RC_CHUNK_FOLDER "/%s-%" PRId64 "-%" PRIu64 "%s",
                            rc_digest_format(&draft->digest).text, rc_os_pid(), draft->made_ns,
                            RC_DRAFT_SUFFIX);
}

static rc_status check_written(rc_drafts *drafts, rc_status status)
{
    return rc_store_check(drafts->store, status, "written to", drafts->store->folder.data);
}

static rc_status add(rc_drafts *drafts, const rc_digest *digest, const void *bytes, size_t count)
{
    rc_draft *draft = &drafts->batch[drafts->count];
    *draft = (rc_draft){RC_NO_FILE, *digest, rc_os_now_ns()};
    rc_status status = rc_os_file_open(path_of(drafts, draft).text, RC_OPEN_NEW, &draft->file);
    if (status == RC_OK) {
        drafts->count++;
        status = rc_os_file_write(draft->file, bytes, count);
    }
    if (status == RC_OK) {
        rc_os_file_start_sync(draft->file);
        drafts->written_bytes += count;
    }
    return check_written(drafts, status);
}

/* Syncs the batch, and names each file by its digest, or else `path`. */
static rc_status settle(rc_drafts *drafts, const char *path)
{
    rc_status status = RC_OK;
    for (size_t i = 0; i < drafts->count && status == RC_OK; i++)
        status = rc_os_file_sync(drafts->batch[i].file);
    while (drafts->count > 0 && status == RC_OK) {
        rc_draft *draft = &drafts->batch[drafts->count - 1];
        rc_store_path chunk = rc_store_chunk_path(drafts->store, &draft->digest);
        rc_os_file_close(&draft->file);
        status = rc_os_path_rename(path_of(drafts, draft).text, path ? path : chunk.text);
        drafts->count -= status == RC_OK;
    }
    return check_written(drafts, status);
}

rc_status rc_drafts_add_chunk(rc_drafts *drafts, const rc_digest *digest, const void *bytes,
                              size_t count)
{
    rc_status status = drafts->count == RC_MOST_DRAFTS ? settle(drafts, NULL) : RC_OK;
    return status == RC_OK ? add(drafts, digest, bytes, count) : status;
}

rc_status rc_drafts_commit(rc_drafts *drafts, const char *path, const rc_buffer *index)
{
    rc_store *store = drafts->store;
    rc_store_path chunks = rc_store_path_of(store, RC_CHUNK_FOLDER);
    rc_status status = settle(drafts, NULL);
    if (status == RC_OK)
        status = check_written(drafts, rc_os_folder_sync(chunks.text));
    if (status == RC_OK)
        status = add(drafts, &(rc_digest){{0}}, index->data, index->length);
    if (status == RC_OK)
        status = settle(drafts, path);
    if (status == RC_OK)
        status = check_written(drafts, rc_os_folder_sync(store->folder.data));
    return status;
}

void rc_drafts_abandon(rc_drafts *drafts)
{
    for (; drafts->count > 0; drafts->count--) {
        rc_draft *draft = &drafts->batch[drafts->count - 1];
        rc_os_file_close(&draft->file);
        rc_os_path_remove(path_of(drafts, draft).text);
    }
}
