#include "meter/sharing.h"

enum { ANONYMOUS = RC_PAGES_ANONYMOUS };

uint64_t rc_share_resident(const rc_share *share)
{
    return share->bytes[ANONYMOUS] + share->bytes[RC_PAGES_FILE] + share->bytes[RC_PAGES_SHARED];
}

rc_share rc_share_start(const uint64_t bytes[RC_PAGES_KINDS], bool forked)
{
    rc_share share = {.forked = forked};
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
        share.bytes[kind] = bytes[kind];
    share.counted[ANONYMOUS] = forked ? 0 : bytes[ANONYMOUS];
    return share;
}

uint64_t rc_share_update(rc_share *share, const uint64_t bytes[RC_PAGES_KINDS],
                         uint64_t faulted_bytes)
{
    /* Anonymous pages are always new. Any other fault may have copied a shared page. */
    uint64_t new_bytes = rc_excess(bytes[ANONYMOUS], share->bytes[ANONYMOUS]);
    uint64_t doubt_bytes = rc_excess(faulted_bytes, new_bytes);
    share->counted[ANONYMOUS] += new_bytes;
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++) {
        uint64_t freed_bytes = rc_excess(share->bytes[kind], bytes[kind]);
        share->counted[kind] = rc_excess(share->counted[kind], freed_bytes);
        doubt_bytes += freed_bytes;
        if (kind != ANONYMOUS)
            doubt_bytes += rc_excess(bytes[kind], share->bytes[kind]);
        share->bytes[kind] = bytes[kind];
    }
    return doubt_bytes;
}

void rc_share_settle(rc_share *share, const uint64_t others_bytes[RC_PAGES_KINDS])
{
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
        share->counted[kind] = rc_excess(share->bytes[kind], others_bytes[kind]);
}

static rc_share *share_at(rc_share *shares, size_t index, size_t stride)
{
    return (rc_share *)((char *)shares + index * stride);
}

static uint64_t uncounted(const rc_share *share)
{
    return share->bytes[ANONYMOUS] - share->counted[ANONYMOUS];
}

static uint64_t scaled(uint64_t bytes, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((double)bytes * (double)part / (double)whole) : 0;
}

void rc_shares_favour_parents(rc_share *shares, size_t count, size_t stride)
{
    uint64_t owed[2] = {0}; /* by the parents, and by the forks */
    for (size_t i = 0; i < count; i++)
        owed[share_at(shares, i, stride)->forked] += uncounted(share_at(shares, i, stride));
    uint64_t moved_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        rc_share *fork = share_at(shares, i, stride);
        uint64_t bytes = fork->forked ? scaled(owed[false], uncounted(fork), owed[true]) : 0;
        bytes = rc_min(bytes, fork->counted[ANONYMOUS]);
        fork->counted[ANONYMOUS] -= bytes;
        moved_bytes += bytes;
    }
    for (size_t i = 0; i < count; i++) {
        rc_share *parent = share_at(shares, i, stride);
        if (!parent->forked)
            parent->counted[ANONYMOUS] +=
                rc_min(uncounted(parent), scaled(moved_bytes, uncounted(parent), owed[false]));
    }
}

void rc_share_add(rc_share_sum *sum, const rc_share *share)
{
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++) {
        sum->counted[kind] += share->counted[kind];
        sum->largest[kind] = rc_max(sum->largest[kind], share->bytes[kind]);
    }
    sum->resident_bytes += rc_share_resident(share);
}

/* Shares leave out what is shared with strangers, such as the C library. The pages of any one
 * process are all different, and so are a second bound. */
uint64_t rc_share_total(const rc_share_sum *sum)
{
    uint64_t bytes = 0;
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
        bytes += rc_max(sum->counted[kind], sum->largest[kind]);
    return bytes;
}
