#include "meter/walks.h"

#define MS ((uint64_t)1000000)
#define SHORTEST_PAUSE_NS (200 * MS)
#define LONGEST_PAUSE_NS (60000 * MS)
#define ADVANCE_NS (300 * MS) /* of walking that needs no paying for, so a short run is right */

enum {
    PRICE = 1000,        /* the time that pays for a walk, in lengths of it: 0.1% of a core */
    HURRIED_PRICE = 10,  /* near a limit */
    NOTABLE_SHARE = 50,  /* 2% of the sum */
    SURPRISE_SHARE = 200 /* 0.5% */
};

static uint64_t shortest_pause(const rc_walks *walks)
{
    return rc_max(SHORTEST_PAUSE_NS, 2 * walks->cost_ns);
}

bool rc_walks_due(const rc_walks *walks, const rc_share_sum *sum, rc_reading limit_bytes,
                  uint64_t now_ns)
{
    uint64_t bytes = rc_share_total(sum);
    uint64_t since_ns = now_ns - walks->last_ns;
    /* A fault may bring a huge page, so in the end even a quiet tree is in doubt. */
    uint64_t doubt_bytes = rc_excess(sum->resident_bytes, bytes);
    if (!walks->last_ns || since_ns < LONGEST_PAUSE_NS)
        doubt_bytes = rc_min(doubt_bytes, walks->doubt_bytes);
    if (limit_bytes.valid && bytes <= limit_bytes.value &&
        bytes + doubt_bytes > limit_bytes.value && since_ns >= HURRIED_PRICE * walks->cost_ns)
        return true;
    bool is_unusual = (double)walks->doubt_bytes > 4 * walks->idle_doubt_per_ns * (double)since_ns;
    return doubt_bytes >= rc_max(2 * RC_MIB, bytes / NOTABLE_SHARE) &&
           since_ns >= (is_unusual ? shortest_pause(walks) : walks->pause_ns) &&
           walks->paid_ns < now_ns + PRICE * ADVANCE_NS;
}

void rc_walks_expect_change(rc_walks *walks)
{
    walks->pause_ns = shortest_pause(walks);
}

void rc_walks_record(rc_walks *walks, uint64_t before_bytes, uint64_t after_bytes, uint64_t cost_ns,
                     uint64_t now_ns)
{
    uint64_t longer_ns = rc_min(4 * walks->pause_ns, LONGEST_PAUSE_NS);
    bool found_nothing = after_bytes < before_bytes + before_bytes / SURPRISE_SHARE;
    walks->idle_doubt_per_ns = (double)walks->doubt_bytes / (double)(now_ns - walks->last_ns + 1);
    walks->doubt_bytes = 0;
    walks->last_ns = now_ns;
    walks->cost_ns = cost_ns;
    walks->spent_ns += cost_ns;
    /* Hurried walks are not held against the later ones. */
    walks->paid_ns = rc_min(rc_max(walks->paid_ns, now_ns), now_ns + PRICE * ADVANCE_NS);
    walks->paid_ns += PRICE * cost_ns;
    rc_walks_expect_change(walks);
    if (found_nothing)
        walks->pause_ns = rc_max(walks->pause_ns, longer_ns);
}
