/* How memory stood at the last look, kept in a file for whoever comes after a kill. */
#ifndef RC_GUARD_RECORD_H
#define RC_GUARD_RECORD_H

#include "guard/watch.h"
#include "os/files.h"

/* The record is one line of JSON at the start of the file, padded to this length. */
enum { RC_RECORD_BYTES = 256 };

/* The caller keeps the file open until it has called this again, with RC_NO_FILE. */
void rc_record_keep_in(rc_file file);

/* Writes only if the figures have moved. It doesn't sync: a kill leaves the system's cache whole.
 */
void rc_record_update(const rc_watch_state *state);

#endif
