/* Which of this process's pages are resident. One that macOS has compressed counts, as it does in
 * the footprint. There is no shared page of zeros: reading a page makes it resident. */
#include "os/os.h"

#include <mach/mach.h>
#include <stdlib.h>
#include <sys/mman.h>

struct rc_os_pages {
    char flags[RC_OS_MOST_PAGES];
};

static bool query(uint64_t address, size_t pages, char *flags)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives addresses as numbers */
    return mincore((void *)(uintptr_t)address, pages * rc_os_page_bytes(), flags) == 0;
}

static bool is_anonymous(uint64_t address)
{
    char flags;
    return query(address, 1, &flags) && flags & MINCORE_ANONYMOUS;
}

rc_status rc_os_list_writable(rc_array *ranges)
{
    vm_size_t bytes = 0;
    for (vm_address_t start = 0;; start += bytes) {
        vm_region_basic_info_data_64_t info;
        mach_msg_type_number_t count = VM_REGION_BASIC_INFO_COUNT_64;
        mach_port_t unused; /* always null */
        kern_return_t result =
            vm_region_64(mach_task_self(), &start, &bytes, VM_REGION_BASIC_INFO_64,
                         (vm_region_info_t)&info, &count, &unused);
        if (result != KERN_SUCCESS)
            return result == KERN_INVALID_ADDRESS ? RC_OK : RC_ERR_IO; /* past the last one */
        if (!(info.protection & VM_PROT_WRITE))
            continue;
        rc_os_range *range = rc_array_push(ranges, sizeof *range);
        if (!range)
            return RC_ERR_NOMEM;
        *range = (rc_os_range){start, start + bytes, !info.shared && is_anonymous(start)};
    }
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

/* A file's page is "in core" when it is cached, whether or not it was ever used. */
static bool is_resident(int flags)
{
    if (flags & MINCORE_ANONYMOUS)
        return flags & (MINCORE_INCORE | MINCORE_PAGED_OUT);
    return flags & MINCORE_INCORE && flags & (MINCORE_REFERENCED | MINCORE_MODIFIED);
}

rc_status rc_os_pages_read(rc_os_pages *reader, uint64_t first_page, size_t count, bool *resident)
{
    if (count > RC_OS_MOST_PAGES || !query(first_page * rc_os_page_bytes(), count, reader->flags))
        return RC_ERR_IO;
    for (size_t i = 0; i < count; i++)
        resident[i] = is_resident((unsigned char)reader->flags[i]);
    return RC_OK;
}
