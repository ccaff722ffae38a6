#include "os/foreign.h"

/* A DLL's private symbols are in a file of their own, which wheels leave out. */
rc_os_function rc_os_hidden_function(const char *path, const char *name)
{
    (void)path;
    (void)name;
    return NULL;
}

/* Decommitting pages would take them from under their heap. */
rc_status rc_os_discard_pages(void *start, size_t bytes)
{
    (void)start;
    (void)bytes;
    return RC_ERR_UNSUPPORTED;
}
