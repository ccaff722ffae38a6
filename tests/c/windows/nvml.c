/* A driver with one card, which all processes use. As on Windows, it won't say what each holds. */
#include <stdint.h>
#include <string.h>
#include <windows.h>

#include <psapi.h>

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
    DWORD pids[256];
    DWORD bytes = 0;
    EnumProcesses(pids, sizeof pids, &bytes);
    unsigned room = *count;
    *count = bytes / sizeof *pids;
    if (room < *count)
        return 7;
    for (size_t i = 0; i < *count; i++)
        memcpy(&entries[3 * i], (uint64_t[]){pids[i], UINT64_MAX, 0}, 3 * sizeof *entries);
    return 0;
}
/* NOLINTEND(misc-use-internal-linkage) */
