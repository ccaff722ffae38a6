#include "store/regions.h"

#include <stdlib.h>

/* A region while it grows. */
typedef struct {
    uint64_t start;
    uint64_t end;
    size_t number; /* at first its one extent; once joined, its place among the regions */
} range;

static int lowest_first(const void *left, const void *right)
{
    const range *a = left;
    const range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Joins sorted ranges in place. Each extent's `region` becomes the position of its range. */
static void join(range *ranges, rc_extent *extents, size_t count)
{
    size_t joined = 0;
    for (size_t i = 0; i < count; i++) {
        range next = ranges[i];
        if (joined > 0 && next.start < ranges[joined - 1].end)
            ranges[joined - 1].end = rc_max(ranges[joined - 1].end, next.end);
        else
            ranges[joined++] = (range){next.start, next.end, RC_NO_EXTENT};
        extents[next.number].region = joined - 1;
    }
}

static bool may_take(const rc_extent *extents, const rc_extent *extent, const rc_region *region)
{
    unsigned held = region->owner == RC_NO_EXTENT ? 0 : extents[region->owner].claim;
    return extent->size_bytes == region->size_bytes && extent->claim > held;
}

rc_status rc_regions_find(rc_extent *extents, size_t count, rc_array *regions)
{
    range *ranges = calloc(count + 1, sizeof *ranges);
    if (!ranges || !rc_array_reserve(regions, count + 1, sizeof(rc_region))) {
        free(ranges);
        return RC_ERR_NOMEM;
    }
    for (size_t i = 0; i < count; i++)
        ranges[i] = (range){extents[i].address, extents[i].address + extents[i].size_bytes, i};
    qsort(ranges, count, sizeof *ranges, lowest_first);
    join(ranges, extents, count);
    rc_region *found = regions->items;
    for (size_t i = 0; i < count; i++) {
        range *own = &ranges[extents[i].region];
        if (own->number == RC_NO_EXTENT) {
            own->number = regions->count++;
            found[own->number] = (rc_region){own->start, own->end - own->start, RC_NO_EXTENT};
        }
        extents[i].region = own->number;
        if (may_take(extents, &extents[i], &found[own->number]))
            found[own->number].owner = i;
    }
    free(ranges);
    return RC_OK;
}
