/* Reaching memory that another library's own allocator keeps. */
#ifndef RC_OS_FOREIGN_H
#define RC_OS_FOREIGN_H

#include "os/os.h"

/* A function that the loaded library at `path` has but doesn't export. NULL: it is not loaded, its
 * table of symbols was stripped, the file has been replaced since, or this system can't tell. */
rc_os_function rc_os_hidden_function(const char *path, const char *name);

/* Gives back the whole pages of a block that the caller owns, and whose content is then lost.
 * RC_ERR_UNSUPPORTED: this system can't do so for a block that it knows nothing about. */
rc_status rc_os_discard_pages(void *start, size_t bytes);

#endif
