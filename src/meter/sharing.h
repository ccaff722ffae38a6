/* Adding up the RAM of several processes, with each page once.
 *
 * Only a walk of the page tables tells what is shared, and walks are too slow for every sample.
 * Between them the kernel's counters are used, and every doubt is settled downwards: a new fork
 * has nothing of its own, a page of a file may be one that another process maps, and what is freed
 * was private. So the sum is never too high, and no limit is enforced on a guess. */
#ifndef RC_METER_SHARING_H
#define RC_METER_SHARING_H

#include "os/processes.h"

typedef struct {
    uint64_t bytes[RC_PAGES_KINDS];   /* resident */
    uint64_t counted[RC_PAGES_KINDS]; /* the part that no other process answers for */
    bool forked;                      /* only a fork can share anonymous pages */
} rc_share;

uint64_t rc_share_resident(const rc_share *share);

/* For a process that is new, or has started another program. */
rc_share rc_share_start(const uint64_t bytes[RC_PAGES_KINDS], bool forked);

/* Takes in new counters. `faulted_bytes` is a page for each fault since the last time. Returns by
 * how much more the sum may now be too low. */
uint64_t rc_share_update(rc_share *share, const uint64_t bytes[RC_PAGES_KINDS],
                         uint64_t faulted_bytes);

/* Takes in the result of a walk. */
void rc_share_settle(rc_share *share, const uint64_t others_bytes[RC_PAGES_KINDS]);

/* After all were walked, makes parents answer in full for what they share with their forks. The
 * sum stays the same, and is still right when the forks end. `shares` are `stride` bytes apart. */
void rc_shares_favour_parents(rc_share *shares, size_t count, size_t stride);

/* Starts as {0}. */
typedef struct {
    uint64_t counted[RC_PAGES_KINDS];
    uint64_t largest[RC_PAGES_KINDS];
    uint64_t resident_bytes; /* shared pages many times over: the most that the sum can be */
} rc_share_sum;

void rc_share_add(rc_share_sum *sum, const rc_share *share);

/* For one process, its resident size. */
uint64_t rc_share_total(const rc_share_sum *sum);

#endif
