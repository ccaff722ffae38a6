/* A folder of checkpoints, which any number of processes may use at once.
 *
 * A checkpoint is one stream of bytes, cut into chunks. Each chunk is a file named by its digest,
 * so equal chunks are stored once, and an index lists them. A file gets its name only once it is
 * whole and on the disk, and the index comes last. docs/formats.md has the format. */
#ifndef RC_STORE_STORE_H
#define RC_STORE_STORE_H

#include "os/files.h"

enum { RC_DIGEST_BYTES = 16, RC_DIGEST_DIGITS = 32, RC_CHUNK_MOST_BYTES = 4 << 20 };

#define RC_INDEX_SUFFIX ".reclaim"
#define RC_CHUNK_FOLDER "chunks"

typedef struct {
    uint8_t bytes[RC_DIGEST_BYTES];
} rc_digest;

/* What the store needs of its user. One that returns false ends the call with RC_ERR_STOPPED. */
typedef struct {
    bool (*digest)(void *context, const void *bytes, size_t count, rc_digest *out);
    bool (*advance)(void *context, size_t count); /* that many more bytes are stored or read */
    bool (*pause)(void *context);                 /* sleeps a moment, while a lock is taken */
    void *context;
} rc_store_hooks;

/* One thread at a time may use a store, and for one thing at a time. */
typedef struct {
    rc_buffer folder;
    rc_store_hooks hooks;
    rc_file lock;
    rc_buffer problem; /* after a failure other than RC_ERR_NOMEM or RC_ERR_STOPPED: its cause */
    int error;         /* and its errno, or 0 if the system is not the cause */
} rc_store;

/* Touches no file. Close it even if this fails. */
rc_status rc_store_open(rc_store *store, const char *folder, rc_store_hooks hooks);
void rc_store_close(rc_store *store);

/* Appends each checkpoint's name, with a NUL after it. A missing folder has none. */
rc_status rc_store_list(rc_store *store, rc_buffer *names);

/* Removes a checkpoint's index, even a damaged one. A sweep then frees its space. */
rc_status rc_store_remove(rc_store *store, const char *name);

/* Removes the chunks that no index lists, and what killed savers left. It removes nothing, and
 * fails, while the store is in use or an index can't be understood. If `asked`, it waits a little
 * for other users, and goes ahead on a file system that has no locks. */
rc_status rc_store_sweep(rc_store *store, bool asked, uint64_t *freed_bytes);

/* For the other files of this folder. */

typedef struct {
    char text[4096];
} rc_store_path;

rc_store_path rc_store_path_of(const rc_store *store, const char *format, ...) RC_PRINTF(2, 3);
rc_store_path rc_store_chunk_path(const rc_store *store, const rc_digest *digest);

/* RC_ERR_INVALID: the name is not one that a checkpoint may have. */
rc_status rc_store_index_path(rc_store *store, const char *name, rc_store_path *out);

/* Both set the problem, and return `status`, or RC_ERR_NOMEM if there is no room for it. The
 * second is for a call of os/files.h, and takes RC_OK too. */
rc_status rc_store_fail(rc_store *store, rc_status status, const char *format, ...) RC_PRINTF(3, 4);
rc_status rc_store_check(rc_store *store, rc_status status, const char *verb, const char *path);

rc_status rc_store_digest(rc_store *store, const void *bytes, size_t count, rc_digest *out);
rc_status rc_store_advance(rc_store *store, size_t count);

/* Savers and loaders share the lock, and a sweep has it alone. RC_ERR_LIMIT: it was still taken
 * after `patience_ns`. RC_ERR_UNSUPPORTED: there are no locks here. */
rc_status rc_store_lock(rc_store *store, bool alone, uint64_t patience_ns);
void rc_store_unlock(rc_store *store);

/* Text forms. Parsing takes exactly RC_DIGEST_DIGITS lower-case digits, and stops at a NUL. */
typedef struct {
    char text[RC_DIGEST_DIGITS + 1];
} rc_digest_text;

rc_digest_text rc_digest_format(const rc_digest *digest);
bool rc_digest_parse(const char *text, rc_digest *out);
int rc_digest_compare(const void *left, const void *right); /* as qsort wants it */

#endif
