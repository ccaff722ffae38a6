/* Makes the extension's own calls of the C heap fail, as _testcapi.set_nomemory() does Python's. */
#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(misc-use-internal-linkage): ctypes finds these by name. */
long famine_count; /* of the calls so far */
long famine_start; /* those from this one, counted from 0, up to the stop fail */
long famine_stop;

static bool fails(void)
{
    long number = famine_count++;
    if (number < famine_start || number >= famine_stop)
        return false;
    errno = ENOMEM;
    return true;
}

static void *scarce_malloc(size_t bytes)
{
    return fails() ? NULL : malloc(bytes);
}

static void *scarce_calloc(size_t count, size_t bytes)
{
    return fails() ? NULL : calloc(count, bytes);
}

static void *scarce_realloc(void *block, size_t bytes)
{
    return fails() ? NULL : realloc(block, bytes);
}

bool famine_enter(const char *library)
{
    return rc_os_redirect_import(library, "malloc", (rc_os_function)scarce_malloc) == RC_OK &&
           rc_os_redirect_import(library, "calloc", (rc_os_function)scarce_calloc) == RC_OK &&
           rc_os_redirect_import(library, "realloc", (rc_os_function)scarce_realloc) == RC_OK;
}
/* NOLINTEND(misc-use-internal-linkage) */

uint64_t rc_os_page_bytes(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}
