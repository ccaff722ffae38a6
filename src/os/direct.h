/* Reading files past the system's cache. For data that is read once, a cached copy would double
 * the memory that is touched, and push the user's own files out. */
#ifndef RC_OS_DIRECT_H
#define RC_OS_DIRECT_H

#include <stddef.h>

enum { RC_DIRECT_BYTES = 4 << 20 }; /* the largest file */

typedef struct rc_direct rc_direct;

/* A reader for the folder's files, or NULL where it would be slower than the usual way. */
rc_direct *rc_os_direct_open(const char *folder);
void rc_os_direct_close(rc_direct *reader); /* accepts NULL */

/* Has the disk read a whole file while the caller works. It replaces a read that was not ended. */
void rc_os_direct_begin(rc_direct *reader, const char *path);

/* Waits for that file. Its bytes last until the next end. NULL: it is cached already, can't be read
 * so, or doesn't have `count` bytes, and is to be read as usual. */
const void *rc_os_direct_end(rc_direct *reader, size_t count);

#endif
