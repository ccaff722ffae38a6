/* Files on their way into the store. They are synced a batch at a time, so that the disk works
 * while the next ones are made, and one commit of its journal serves them all. */
#ifndef RC_STORE_DRAFTS_H
#define RC_STORE_DRAFTS_H

#include "store/store.h"

enum { RC_MOST_DRAFTS = 64 };

typedef struct {
    rc_file file;
    rc_digest digest;
    uint64_t made_ns; /* tells it from another saver's draft of the same chunk */
} rc_draft;

/* Starts as {.store = store}. */
typedef struct {
    rc_store *store;
    rc_draft batch[RC_MOST_DRAFTS];
    size_t count;
    uint64_t written_bytes;
} rc_drafts;

rc_status rc_drafts_add_chunk(rc_drafts *drafts, const rc_digest *digest, const void *bytes,
                              size_t count);

/* Makes every chunk durable, and then the index, which replaces any at `path`. */
rc_status rc_drafts_commit(rc_drafts *drafts, const char *path, const rc_buffer *index);

/* Removes those that have no name yet. */
void rc_drafts_abandon(rc_drafts *drafts);

#endif
