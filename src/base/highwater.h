/* What is known about the highest point of a quantity over a stretch of time. */
#ifndef RC_BASE_HIGHWATER_H
#define RC_BASE_HIGHWATER_H

#include "base/status.h"

#define RC_NO_CEILING UINT64_MAX

/* The true peak lies between the two. Stretches merge without loss, so a doubtful moment costs a
 * scope its exactness only if that moment could have been its highest. */
typedef struct {
    uint64_t seen_bytes;
    uint64_t ceiling_bytes;
} rc_highwater;

static inline rc_highwater rc_highwater_at(uint64_t bytes)
{
    return (rc_highwater){bytes, bytes};
}

static inline void rc_highwater_merge(rc_highwater *into, rc_highwater other)
{
    into->seen_bytes = rc_max(into->seen_bytes, other.seen_bytes);
    into->ceiling_bytes = rc_max(into->ceiling_bytes, other.ceiling_bytes);
}

static inline bool rc_highwater_exact(rc_highwater mark, uint64_t tolerance_bytes)
{
    return rc_excess(mark.ceiling_bytes, mark.seen_bytes) <= tolerance_bytes;
}

#endif
