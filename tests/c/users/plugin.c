/* A plug-in with a copy of the static library inside it. */
#include <reclaim.h>

/* NOLINTNEXTLINE(misc-use-internal-linkage): the test finds it by name */
bool start_watching(void)
{
    return rc_limit_set((uint64_t)1 << 40, NULL, NULL) == RC_OK;
}
