/* Whether a function leaks: how often to call it, and what the readings in between say.
 *
 * The calls come in rounds that double. A gauge that stands still is cleared, and the function is
 * clean as soon as all are. Nothing but patience tells a leak from a cache that is still filling,
 * so a function leaks only if a gauge still rises, undiminished, once the budget is spent. */
#ifndef RC_LEAK_ROUNDS_H
#define RC_LEAK_ROUNDS_H

#include "base/buffer.h"

typedef enum {
    RC_GAUGE_GPU,      /* bytes in live allocations, on all devices */
    RC_GAUGE_OBJECTS,  /* the interpreter's small blocks, counted */
    RC_GAUGE_HEAP,     /* bytes taken from malloc */
    RC_GAUGE_RESIDENT, /* for allocators that tell nothing */
    RC_GAUGE_MAPPED,   /* for mappings that are shared, or never touched */
    RC_GAUGE_COUNT
} rc_gauge;

typedef struct {
    rc_reading of[RC_GAUGE_COUNT];
} rc_gauges;

typedef struct {
    uint64_t calls;
    uint64_t cost_ns;
    uint64_t host_bytes; /* the most that a leak may be left to take */
    uint64_t gpu_bytes;
} rc_leak_budget;

typedef struct {
    uint64_t calls;
    uint64_t cost_ns;
    int64_t change[RC_GAUGE_COUNT]; /* 0 for a gauge that can't be read */
} rc_round;

enum { RC_RECENT_ROUNDS = 3 }; /* those that a verdict rests on */

/* Starts as {.budget = ...}. */
typedef struct {
    rc_leak_budget budget;
    rc_round recent[RC_RECENT_ROUNDS]; /* the latest first */
    uint64_t count;
    uint64_t calls;
    uint64_t cost_ns;
    unsigned overtime;               /* the rounds run with the budget spent */
    unsigned calm[RC_GAUGE_COUNT];   /* evidence that the gauge doesn't rise */
    uint64_t risen[RC_GAUGE_COUNT];  /* since the last round in which it didn't */
    uint64_t fallen[RC_GAUGE_COUNT]; /* in the round in which it fell most */
    bool cleared[RC_GAUGE_COUNT];
} rc_rounds;

/* What calls cost of the budget: time on a CPU, which a busy machine doesn't inflate, or else a
 * share of the time spent waiting. */
uint64_t rc_rounds_cost_ns(uint64_t elapsed_ns, uint64_t cpu_ns);

/* How many calls the next round has. 0: there is a verdict. */
uint64_t rc_rounds_next_calls(const rc_rounds *rounds);

/* Whether the budget is spent, so that the next round may be the last. */
bool rc_rounds_is_closing(const rc_rounds *rounds);

/* Adds a round of one call or more. */
void rc_rounds_add(rc_rounds *rounds, uint64_t calls, uint64_t cost_ns, const rc_gauges *before,
                   const rc_gauges *after);

/* What a call adds to the gauge, or 0 unless that is a leak. */
double rc_rounds_leak(const rc_rounds *rounds, rc_gauge gauge);

/* Appends the leaking gauges' rates, as "GPU +4.0 MiB, Python objects +3". */
void rc_rounds_describe(const rc_rounds *rounds, rc_buffer *out);

/* Appends a size that may be far below a MiB, as "+96 B". */
void rc_leak_add_bytes(rc_buffer *out, uint64_t bytes);

#endif
