/* An allocator that reports each change, as PyTorch's does. */
#include "c10.h"

/* NOLINTNEXTLINE(misc-use-internal-linkage): found by name */
__declspec(dllexport) void allocate(int64_t bytes)
{
    static int64_t live;
    live += bytes;
    report(NULL, bytes, (size_t)live, (size_t)live, (c10_device){1, 1});
}
