#include "os/foreign.h"

/* Mach-O's table of symbols is not read. */
rc_os_function rc_os_hidden_function(const char *path, const char *name)
{
    (void)path;
    (void)name;
    return NULL;
}

/* Pages marked reusable must be unmarked before use, which their allocator would not do. */
rc_status rc_os_discard_pages(void *start, size_t bytes)
{
    (void)start;
    (void)bytes;
    return RC_ERR_UNSUPPORTED;
}
