/* For a system where every read goes through the cache. */
#include "os/direct.h"

void *rc_os_direct_open(const char *folder)
{
    (void)folder;
    return NULL;
}

void rc_os_direct_close(void *buffer)
{
    (void)buffer;
}

bool rc_os_direct_read(void *buffer, const char *path, size_t count)
{
    (void)buffer, (void)path, (void)count;
    return false;
}
