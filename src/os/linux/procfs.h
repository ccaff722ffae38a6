/* Reading and parsing the small text files of /proc and /sys. */
#ifndef RC_OS_LINUX_PROCFS_H
#define RC_OS_LINUX_PROCFS_H

#include "base/buffer.h"

/* Replaces the content of `out` with the file whose path is given as for printf. */
rc_status rc_procfs_read(rc_buffer *out, const char *format, ...) RC_PRINTF(2, 3);

/* The same for where a link leads. */
rc_status rc_procfs_read_link(rc_buffer *out, const char *format, ...) RC_PRINTF(2, 3);

/* Replaces the content of `out` with that of an open file, from its beginning. */
rc_status rc_procfs_reread(int fd, rc_buffer *out);

/* The number that `text` starts with, after any blanks. A number that runs into the end of the
 * text may have been cut off, and is unknown. */
rc_reading rc_procfs_number(const char *text);

/* The number on the line that starts with `key` and a colon or blank, in bytes if it says kB.
 * `text` may be NULL. */
rc_reading rc_procfs_field(const char *text, const char *key);

/* The start of the next line, or NULL. */
const char *rc_procfs_next_line(const char *line);

/* The start of the word that is `count` blanks further on the same line, or NULL. */
const char *rc_procfs_skip_words(const char *text, int count);

/* False if /proc is missing, or is that of another pid namespace, where ids mean other processes.
 */
bool rc_procfs_has_our_ids(void);

/* Opens one of this process's files on memory. Those of /proc/self are empty once the first thread
 * has ended, so it is the calling thread's: don't keep it. */
int rc_procfs_open_own(const char *name, int flags);

#endif
