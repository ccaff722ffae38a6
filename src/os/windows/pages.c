/* Which of this process's pages are resident. */
#include "os/foreign.h"
#include "os/windows/process.h"

#include <psapi.h>
#include <stdlib.h>

struct rc_os_pages {
    PSAPI_WORKING_SET_EX_INFORMATION entries[RC_OS_MOST_PAGES];
};

uint64_t rc_os_page_bytes(void)
{
    static _Atomic uint64_t bytes;
    if (!bytes) {
        SYSTEM_INFO system;
        GetSystemInfo(&system);
        bytes = system.dwPageSize;
    }
    return bytes;
}

static void *at(uint64_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): pages are known by number */
}

rc_status rc_os_list_writable(rc_array *ranges)
{
    const DWORD writable =
        PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
    MEMORY_BASIC_INFORMATION region;
    for (uint64_t start = 0; VirtualQuery(at(start), &region, sizeof region);
         start += region.RegionSize) {
        if (region.State != MEM_COMMIT || !(region.Protect & writable))
            continue;
        rc_os_range *range = rc_array_push(ranges, sizeof *range);
        if (!range)
            return RC_ERR_NOMEM;
        *range = (rc_os_range){start, start + region.RegionSize, region.Type == MEM_PRIVATE};
    }
    return RC_OK;
}

rc_status rc_os_pages_open(rc_os_pages **out)
{
    *out = malloc(sizeof **out);
    return *out ? RC_OK : RC_ERR_NOMEM;
}

void rc_os_pages_close(rc_os_pages *reader)
{
    free(reader);
}

/* Windows has no shared page of zeros: one that was only read is resident too. */
rc_status rc_os_pages_read(rc_os_pages *reader, uint64_t first_page, size_t count, bool *resident)
{
    if (count > RC_OS_MOST_PAGES)
        return RC_ERR_INVALID;
    uint64_t page_bytes = rc_os_page_bytes();
    for (size_t i = 0; i < count; i++)
        reader->entries[i] =
            (PSAPI_WORKING_SET_EX_INFORMATION){.VirtualAddress = at((first_page + i) * page_bytes)};
    if (!QueryWorkingSetEx(GetCurrentProcess(), reader->entries,
                           (DWORD)(count * sizeof *reader->entries)))
        return RC_ERR_IO;
    for (size_t i = 0; i < count; i++)
        resident[i] = reader->entries[i].VirtualAttributes.Valid;
    return RC_OK;
}

/* Unlocking pages that are not locked takes them out of the working set. */
rc_status rc_os_discard_pages(void *start, size_t bytes)
{
    uint64_t page_bytes = rc_os_page_bytes();
    uint64_t first = ((uintptr_t)start + page_bytes - 1) / page_bytes * page_bytes;
    uint64_t whole_bytes = rc_excess((uintptr_t)start + bytes, first) / page_bytes * page_bytes;
    if (!whole_bytes)
        return RC_OK;
    if (!VirtualAlloc(at(first), whole_bytes, MEM_RESET, PAGE_READWRITE))
        return RC_ERR_UNSUPPORTED;
    VirtualUnlock(at(first), whole_bytes);
    return RC_OK;
}

uint64_t rc_win_address_space_bytes(void)
{
    uint64_t bytes = 0;
    MEMORY_BASIC_INFORMATION region;
    for (uint64_t start = 0; VirtualQuery(at(start), &region, sizeof region);
         start += region.RegionSize)
        bytes += region.State == MEM_FREE ? 0 : region.RegionSize;
    return bytes;
}
