/* Joins buffers that overlap into regions, so that what shares memory when it is saved shares it
 * when it is restored, whichever libraries it belongs to. */
#ifndef RC_STORE_REGIONS_H
#define RC_STORE_REGIONS_H

#include "base/array.h"

#define RC_NO_EXTENT SIZE_MAX

typedef struct {
    uint64_t address;
    uint64_t size_bytes;
    unsigned claim; /* to own its region: the highest wins, and 0 never does */
    size_t region;  /* set below */
} rc_extent;

typedef struct {
    uint64_t address;
    uint64_t size_bytes;
    size_t owner; /* an extent that has a claim and fills the region, or RC_NO_EXTENT */
} rc_region;

/* Appends rc_regions to an empty array, in the order of their first extents. That order depends
 * on no address, so the same objects give the same stream in any process. */
rc_status rc_regions_find(rc_extent *extents, size_t count, rc_array *regions);

#endif
