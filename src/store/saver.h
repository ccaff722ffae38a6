/* Writes one checkpoint, with a fixed amount of memory. Until the commit, no loader sees it. */
#ifndef RC_STORE_SAVER_H
#define RC_STORE_SAVER_H

#include "store/store.h"

typedef struct rc_saver rc_saver;

/* Makes the folder if need be. The store must outlive the saver. */
rc_status rc_saver_open(rc_store *store, const char *name, rc_saver **out);

/* Accepts NULL. The chunks of a checkpoint that was not committed are left to the next sweep. */
void rc_saver_close(rc_saver *saver);

/* Adds to the stream. A large piece gets chunks of its own. Small ones are joined, and cut where
 * their content says, so that what follows an insertion is cut as it was before.
 * After a failure, every later call fails in the same way. */
rc_status rc_saver_append(rc_saver *saver, const void *bytes, size_t count);

/* Ends the chunk here, and gives the stream's length. */
rc_status rc_saver_cut(rc_saver *saver, uint64_t *size_bytes);

/* Empties the stream. */
rc_status rc_saver_rewind(rc_saver *saver);

/* Replaces any checkpoint of that name, durably. `about` is one line. *written_bytes leaves out
 * the chunks that were there already. */
rc_status rc_saver_commit(rc_saver *saver, const char *about, uint64_t *written_bytes);

#endif
