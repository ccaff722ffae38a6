/* One process of a tree, from sample to sample. */
#ifndef RC_METER_MEMBER_H
#define RC_METER_MEMBER_H

#include "meter/sharing.h"

typedef struct {
    rc_process process;
    rc_share share;
    rc_reading rank; /* in a parallel job that the tree launched; set by the tree's user */
    bool is_new;     /* it joined, or started another program, at this sample */
    bool borrows;    /* its memory is its parent's, until it starts a program */

    rc_reading counter_bytes; /* the kernel's peak counter, as last read */
    uint64_t reported_bytes;  /* and as it was at the sample before */
    uint64_t highest_bytes;   /* the highest resident size that is known */
    uint64_t virtual_peak_bytes;
    bool posts;          /* it restarts that counter, and tells us first */
    bool counter_failed; /* it has none, or it was restarted and we were not told */

    /* Since the sample before. */
    uint64_t grown_bytes;
    uint64_t freed_bytes; /* of the anonymous pages that counted as its own */
    uint64_t ends_bytes;  /* the larger of its resident sizes then and now */
    uint64_t top_bytes;   /* the highest that it is known to have been */
    bool top_is_exact;
} rc_member;

/* `parent` is NULL if it is not a member. Both add to *doubt_bytes as rc_share_update says. */
rc_member rc_member_start(const rc_process_state *state, rc_member *parent, uint64_t *doubt_bytes);

/* False if it is gone. */
bool rc_member_refresh(rc_member *member, uint64_t *doubt_bytes);

/* Finds its share by a walk. It keeps the old one if it can't be read. */
void rc_member_walk(rc_member *member);

/* After all have been walked: those walked later have taken over any share that it let go of
 * meanwhile, which must not count twice. Returns how much that is. */
uint64_t rc_member_confirm(rc_member *member);

/* Takes in a peak that the process posted before it restarted its counter. */
void rc_member_take_post(rc_member *member, uint64_t peak_bytes);

/* The kernel's counters are batched, so a peak wavers by up to so many bytes without a cause. */
uint64_t rc_member_tolerance(void);

/* How far it rose between the samples and fell back. A sample may have caught it on its way up. */
static inline uint64_t rc_member_spike(const rc_member *member)
{
    uint64_t above_both_bytes = member->top_bytes - member->ends_bytes;
    return above_both_bytes ? above_both_bytes + member->freed_bytes : 0;
}

#endif
