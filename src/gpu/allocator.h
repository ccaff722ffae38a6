/* What a framework's GPU allocator holds on each device, and how high that went.
 *
 * There are two sources. A hook notes every allocation and free, which gives exact peaks. The
 * framework's public counters are reported just before each scope boundary: they audit the hook,
 * and stand in for it where there is none or where it proved wrong. */
#ifndef RC_GPU_ALLOCATOR_H
#define RC_GPU_ALLOCATOR_H

#include "base/highwater.h"

typedef enum {
    RC_HOOK_ABSENT,
    RC_HOOK_ACTIVE,
    RC_HOOK_FAILED /* it disagreed with the counters, and is not believed again */
} rc_hook_state;

rc_hook_state rc_allocator_hook_state(void);

/* Says that notes start or stop now. `from_the_first` promises that nothing was allocated yet. */
void rc_allocator_hook_started(bool from_the_first);
void rc_allocator_hook_stopped(void);

/* Notes one allocation (`change_bytes` > 0) or free, with the totals after it. Takes no lock;
 * the calls for one device must not overlap. */
void rc_allocator_note(int ordinal, int64_t change_bytes, uint64_t live_bytes, uint64_t held_bytes);

typedef struct {
    uint64_t live_bytes;
    uint64_t held_bytes;      /* live and cached together */
    uint64_t peak_live_bytes; /* the framework's own peaks, which its user may reset at any time */
    uint64_t peak_held_bytes;
    rc_reading traffic_bytes; /* all bytes ever allocated plus all ever freed */
} rc_allocator_counters;

/* Take a ticket, read the framework's counters, then report them with the ticket. It lets the
 * audit allow for what other threads did meanwhile. */
typedef struct {
    uint64_t order;
    uint64_t noted_bytes;
} rc_allocator_ticket;

rc_allocator_ticket rc_allocator_take_ticket(int ordinal);
rc_status rc_allocator_report(int ordinal, rc_allocator_ticket ticket,
                              const rc_allocator_counters *counters);

/* One device over the time since the last drain. */
typedef struct {
    uint64_t live_bytes;
    uint64_t held_bytes;
    rc_highwater live_peak;
    rc_highwater held_peak;
} rc_allocator_stretch;

/* Ends the current stretch. Returns a bit for each device that was ever reported, and fills those
 * entries of `out`. The meter is the only caller. */
uint32_t rc_allocator_drain(rc_allocator_stretch out[RC_MAX_GPUS]);

/* A bit for each device in use, even one that only the hook knows of so far. */
uint32_t rc_allocator_devices(void);

/* Back to the state at start-up, for tests. */
void rc_allocator_reset(void);

#endif
