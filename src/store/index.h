/* A checkpoint's index: its format's version, a line about it, its chunks, and a check of all. */
#ifndef RC_STORE_INDEX_H
#define RC_STORE_INDEX_H

#include "base/array.h"
#include "store/store.h"

enum { RC_INDEX_VERSION = 1 };

typedef struct {
    rc_digest digest;
    uint64_t start; /* in the stream */
    size_t size_bytes;
} rc_chunk;

/* Starts as {0}. */
typedef struct {
    rc_buffer about; /* one line, which means nothing to the store */
    rc_array chunks; /* of rc_chunk */
    uint64_t size_bytes;
} rc_index;

rc_status rc_index_add(rc_index *index, const rc_digest *digest, size_t size_bytes);
void rc_index_free(rc_index *index);

/* Appends the index as it is stored. */
rc_status rc_index_format(rc_store *store, const rc_index *index, rc_buffer *out);

/* Free *out even if this fails. RC_ERR_GONE: there is no such checkpoint. RC_ERR_UNSUPPORTED: its
 * format is newer. RC_ERR_PARSE: it is damaged, and *out has the chunks that it still names. */
rc_status rc_index_read(rc_store *store, const char *name, rc_index *out);

#endif
