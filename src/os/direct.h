/* Reading files past the system's cache. For data that is read once, a cached copy would double
 * the memory that is touched, and push the user's own files out. */
#ifndef RC_OS_DIRECT_H
#define RC_OS_DIRECT_H

#include <stdbool.h>
#include <stddef.h>

enum { RC_DIRECT_BYTES = 4 << 20 };

/* A buffer of RC_DIRECT_BYTES to read the folder's files into, or NULL where that would be slower
 * than the usual way. */
void *rc_os_direct_open(const char *folder);
void rc_os_direct_close(void *buffer); /* accepts NULL */

/* Reads a whole file of `count` bytes. False: it is cached already or can't be read so, and is to
 * be read as usual. */
bool rc_os_direct_read(void *buffer, const char *path, size_t count);

#endif
