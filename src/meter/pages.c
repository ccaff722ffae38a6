#include "meter/pages.h"

#include <string.h>

/* Reading takes about a millisecond a GiB, resident or not. A larger range is most likely address
 * space that was only reserved, or a mapped file: it is taken to hold nothing new. */
#define MOST_RANGE_BYTES (512 * RC_GIB)
#define UNREAD SIZE_MAX

typedef struct {
    rc_os_range range;
    size_t first_bit; /* or UNREAD */
} known_range;

static rc_status read_range(rc_page_set *set, rc_os_pages *reader, rc_os_range range)
{
    known_range *known = rc_array_push(&set->ranges, sizeof *known);
    if (!known)
        return RC_ERR_NOMEM;
    *known = (known_range){range, UNREAD};
    if (range.end - range.start > MOST_RANGE_BYTES)
        return RC_OK;
    uint64_t pages = (range.end - range.start) / set->page_bytes;
    size_t bytes = (pages + 7) / 8;
    if (!rc_array_reserve(&set->bits, bytes, 1))
        return RC_ERR_NOMEM;
    uint8_t *bits = memset((uint8_t *)set->bits.items + set->bits.count, 0, bytes);
    bool resident[RC_OS_MOST_PAGES];
    for (uint64_t done = 0; done < pages; done += RC_OS_MOST_PAGES) {
        size_t count = rc_min(pages - done, RC_OS_MOST_PAGES);
        if (rc_os_pages_read(reader, range.start / set->page_bytes + done, count, resident) !=
            RC_OK)
            return RC_OK;
        for (size_t i = 0; i < count; i++)
            bits[(done + i) / 8] |= (uint8_t)(resident[i] << (done + i) % 8);
    }
    known->first_bit = set->bits.count * 8;
    set->bits.count += bytes;
    return RC_OK;
}

rc_status rc_page_set_take(rc_page_set *out)
{
    *out = (rc_page_set){.page_bytes = rc_os_page_bytes()};
    rc_array ranges = {0};
    rc_os_pages *reader;
    rc_status status = rc_os_pages_open(&reader);
    if (status == RC_OK)
        status = rc_os_list_writable(&ranges);
    for (size_t i = 0; i < ranges.count && status == RC_OK; i++)
        status = read_range(out, reader, ((const rc_os_range *)ranges.items)[i]);
    rc_os_pages_close(reader);
    rc_array_free(&ranges);
    return status;
}

void rc_page_set_free(rc_page_set *set)
{
    rc_array_free(&set->ranges);
    rc_array_free(&set->bits);
}

static const known_range *find_range(rc_page_set *set, uint64_t address)
{
    const known_range *ranges = set->ranges.items;
    size_t low = 0;
    size_t high = set->ranges.count;
    for (size_t at = set->recent; low < high; at = low + (high - low) / 2) {
        if (address < ranges[at].range.start)
            high = at;
        else if (address >= ranges[at].range.end)
            low = at + 1;
        else
            return &ranges[set->recent = at];
    }
    return NULL;
}

bool rc_page_set_has(rc_page_set *set, uint64_t address)
{
    const known_range *known = find_range(set, address);
    if (!known || known->first_bit == UNREAD)
        return known != NULL;
    size_t bit = known->first_bit + (address - known->range.start) / set->page_bytes;
    return ((const uint8_t *)set->bits.items)[bit / 8] >> bit % 8 & 1;
}

uint64_t rc_pages_count(rc_os_pages *reader, rc_page_set *earlier, uint64_t start, uint64_t bytes)
{
    if (!reader && !earlier)
        return bytes;
    if (bytes == 0 || bytes > MOST_RANGE_BYTES)
        return 0;
    uint64_t page_bytes = rc_os_page_bytes();
    uint64_t end = start + bytes;
    uint64_t end_page = (end + page_bytes - 1) / page_bytes;
    uint64_t total = 0;
    bool resident[RC_OS_MOST_PAGES];
    for (uint64_t page = start / page_bytes; page < end_page;) {
        size_t count = rc_min(end_page - page, RC_OS_MOST_PAGES);
        if (!reader || rc_os_pages_read(reader, page, count, resident) != RC_OK)
            memset(resident, true, count);
        for (size_t i = 0; i < count; i++, page++)
            if (resident[i] && !(earlier && rc_page_set_has(earlier, page * page_bytes)))
                total += rc_min(end, (page + 1) * page_bytes) - rc_max(start, page * page_bytes);
    }
    return total;
}

rc_status rc_page_set_growth(rc_page_set *earlier, uint64_t *bytes)
{
    rc_array list = {0};
    rc_os_pages *reader;
    rc_status status = rc_os_pages_open(&reader);
    if (status == RC_OK)
        status = rc_os_list_writable(&list);
    const rc_os_range *ranges = list.items;
    *bytes = 0;
    for (size_t i = 0; i < list.count && status == RC_OK; i++)
        *bytes += rc_pages_count(reader, earlier, ranges[i].start, ranges[i].end - ranges[i].start);
    rc_os_pages_close(reader);
    rc_array_free(&list);
    return status;
}
