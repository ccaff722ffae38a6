#include "store/index.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t patience_ns = 5000000000;

typedef struct {
    rc_store *store;
    rc_array wanted; /* of rc_digest; sorted before use */
    uint64_t freed_bytes;
} sweep;

static rc_status want_chunks_of(sweep *self, const char *name)
{
    rc_index index;
    rc_status status = rc_index_read(self->store, name, &index);
    /* One that was removed meanwhile needs nothing, and a damaged one keeps what it names. */
    if (status == RC_ERR_GONE || status == RC_ERR_PARSE)
        status = RC_OK;
    const rc_chunk *chunks = index.chunks.items;
    for (size_t i = 0; status == RC_OK && i < index.chunks.count; i++) {
        rc_digest *digest = rc_array_push(&self->wanted, sizeof *digest);
        if (digest)
            *digest = chunks[i].digest;
        else
            status = RC_ERR_NOMEM;
    }
    rc_index_free(&index);
    return status;
}

static rc_status find_wanted(sweep *self)
{
    rc_buffer names = {0};
    rc_status status = rc_store_list(self->store, &names);
    for (size_t at = 0; status == RC_OK && at < names.length; at += strlen(names.data + at) + 1)
        status = want_chunks_of(self, names.data + at);
    rc_buffer_free(&names);
    if (self->wanted.count)
        qsort(self->wanted.items, self->wanted.count, sizeof(rc_digest), rc_digest_compare);
    return status;
}

/* A file that we can't have named is not ours to remove. */
static bool is_waste(const sweep *self, const char *file)
{
    rc_digest digest;
    if (!rc_digest_parse(file, &digest))
        return false;
    const char *rest = file + RC_DIGEST_DIGITS;
    if (*rest)
        return strcmp(rest + strspn(rest, "-0123456789"), RC_DRAFT_SUFFIX) == 0;
    return !self->wanted.count || !bsearch(&digest, self->wanted.items, self->wanted.count,
                                           sizeof digest, rc_digest_compare);
}

static rc_status remove_if_waste(const char *file, void *context)
{
    sweep *self = context;
    if (!is_waste(self, file))
        return RC_OK;
    rc_store_path path = rc_store_path_of(self->store, RC_CHUNK_FOLDER "/%s", file);
    rc_path_info info;
    if (rc_os_path_info(path.text, &info) == RC_OK && rc_os_path_remove(path.text) == RC_OK)
        self->freed_bytes += info.size_bytes;
    return RC_OK;
}

rc_status rc_store_sweep(rc_store *store, bool asked, uint64_t *freed_bytes)
{
    sweep self = {.store = store};
    rc_status status = rc_store_lock(store, true, asked ? patience_ns : 0);
    if (status == RC_OK || (status == RC_ERR_UNSUPPORTED && asked))
        status = find_wanted(&self);
    if (status == RC_OK) {
        rc_store_path folder = rc_store_path_of(store, RC_CHUNK_FOLDER);
        status = rc_os_folder_list(folder.text, remove_if_waste, &self);
        status = rc_store_check(store, status, "listed", folder.text);
    }
    rc_store_unlock(store);
    rc_array_free(&self.wanted);
    *freed_bytes = self.freed_bytes;
    return status;
}
