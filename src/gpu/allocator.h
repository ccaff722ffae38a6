/* What the frameworks' GPU allocators hold on each device, and how high that went.
 *
 * Each allocator is a source, whose public counters are reported just before each scope boundary.
 * PyTorch's has a hook as well, which notes every allocation and free and so gives exact peaks.
 * Its counters audit the hook, and stand in for it where there is none or where it proved wrong. */
#ifndef RC_GPU_ALLOCATOR_H
#define RC_GPU_ALLOCATOR_H

#include "gpu/counters.h"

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

enum { RC_SOURCE_HOOKED = 0, RC_MAX_SOURCES = 8, RC_SOURCE_NAME_BYTES = 32 };

/* The number of the source with this name, given out at the first call. "torch" is
 * RC_SOURCE_HOOKED. RC_ERR_INVALID: the name is empty or too long. RC_ERR_LIMIT: too many. */
rc_status rc_allocator_source(const char *name, int *out);

/* Whether any source but the hooked one has been named. */
bool rc_allocator_has_others(void);

/* Take a ticket, read the framework's counters, then report them with the ticket. It lets the
 * audit allow for what other threads did meanwhile. */
typedef struct {
    uint64_t order;
    uint64_t noted_bytes;
} rc_allocator_ticket;

rc_allocator_ticket rc_allocator_take_ticket(int ordinal);
rc_status rc_allocator_report(int source, int ordinal, rc_allocator_ticket ticket,
                              const rc_allocator_counters *counters);

/* One device over the time since the last drain, all sources together. */
typedef struct {
    uint64_t live_bytes;
    uint64_t held_bytes;
    rc_highwater live_peak;
    rc_highwater held_peak;
    bool held_known; /* if not, some source's live bytes stand in for what it holds */
} rc_allocator_stretch;

/* Ends the current stretch. Returns a bit for each device that was ever reported, and fills those
 * entries of `out`. The meter is the only caller. */
uint32_t rc_allocator_drain(rc_allocator_stretch out[RC_MAX_GPUS]);

/* A bit for each device in use, even one that only the hook knows of so far. */
uint32_t rc_allocator_devices(void);

/* Back to the state at start-up, for tests. */
void rc_allocator_reset(void);

#endif
