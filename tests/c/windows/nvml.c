/* A driver with one card. Like the real one on Windows, it won't say what a process holds. */
#include <stdint.h>
#include <string.h>
#include <windows.h>

/* NOLINTBEGIN(misc-use-internal-linkage): found by name */
#define EXPORT __declspec(dllexport) int

EXPORT nvmlInit_v2(void)
{
    return 0;
}

EXPORT nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 1;
    return 0;
}

EXPORT nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    static int card;
    *device = &card;
    return index == 0 ? 0 : 2;
}

EXPORT nvmlDeviceGetName(void *device, char *name, unsigned room)
{
    (void)device;
    strncpy(name, "Stand-in", room);
    return 0;
}

EXPORT nvmlDeviceGetMemoryInfo(void *device, uint64_t total_free_used[3])
{
    (void)device;
    const uint64_t gib = 1 << 30;
    memcpy(total_free_used, (uint64_t[]){8 * gib, 6 * gib, 2 * gib}, 3 * sizeof gib);
    return 0;
}

EXPORT nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, uint64_t *entries)
{
    (void)device;
    unsigned room = *count;
    *count = 1;
    if (room == 0)
        return 7;
    memcpy(entries, (uint64_t[]){GetCurrentProcessId(), UINT64_MAX, 0}, 3 * sizeof *entries);
    return 0;
}
/* NOLINTEND(misc-use-internal-linkage) */
