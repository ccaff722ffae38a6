/* For a system where every read goes through the cache. */
#include "os/direct.h"

rc_direct *rc_os_direct_open(const char *folder)
{
    (void)folder;
    return NULL;
}

void rc_os_direct_close(rc_direct *reader)
{
    (void)reader;
}

void rc_os_direct_begin(rc_direct *reader, const char *path)
{
    (void)reader, (void)path;
}

const void *rc_os_direct_end(rc_direct *reader, size_t count)
{
    (void)reader, (void)count;
    return NULL;
}
