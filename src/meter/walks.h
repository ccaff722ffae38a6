/* When to walk a tree's page tables. A walk costs us CPU time and stalls the tree's mmap calls, so
 * it waits until there is something to learn, and until the earlier ones have been paid for. */
#ifndef RC_METER_WALKS_H
#define RC_METER_WALKS_H

#include "meter/sharing.h"

/* Starts as {0}. */
typedef struct {
    uint64_t doubt_bytes;     /* by how much the sum may have become too low since the last walk */
    uint64_t last_ns;         /* when that ended */
    uint64_t cost_ns;         /* what it took */
    uint64_t pause_ns;        /* grows while walks find nothing */
    double idle_doubt_per_ns; /* the pause holds unless doubt grows much faster than this */
    uint64_t paid_ns;         /* when all walks so far will have been paid for */
    uint64_t spent_ns;        /* on all of them */
} rc_walks;

/* Whether to walk now. That is sooner while the tree may be above `limit_bytes` unseen. */
bool rc_walks_due(const rc_walks *walks, const rc_share_sum *sum, rc_reading limit_bytes,
                  uint64_t now_ns);

/* Records a walk that took the sum from `before_bytes` to `after_bytes`. */
void rc_walks_record(rc_walks *walks, uint64_t before_bytes, uint64_t after_bytes, uint64_t cost_ns,
                     uint64_t now_ns);

/* A new process may change everything, so the pause is cut short. */
void rc_walks_expect_change(rc_walks *walks);

#endif
