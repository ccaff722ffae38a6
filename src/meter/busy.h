/* How busy each GPU was, on average over a stretch. The driver tells only of the last moment, so
 * while anyone watches, a thread asks it ten times a second. A machine with no GPU gets no thread.
 */
#ifndef RC_METER_BUSY_H
#define RC_METER_BUSY_H

#include "base/status.h"

/* For the whole card, over the part of the stretch in which this process used it. */
typedef struct {
    bool valid;        /* false where the driver told of less than half of that time */
    bool memory_valid; /* some of AMD's cards tell only the first */
    double percent;
    double memory_percent;
} rc_busy;

typedef struct {
    uint64_t known_us;
    uint64_t percent_us; /* each sample times the time that it stands for */
} rc_busy_sum;

typedef struct {
    uint64_t watched_us;
    rc_busy_sum card;
    rc_busy_sum memory;
} rc_busy_totals;

typedef struct {
    rc_busy_totals start[RC_MAX_GPUS];
} rc_busy_watch;

void rc_busy_begin(rc_busy_watch *watch);

/* The averages by CUDA ordinal since the last call, or the beginning. */
void rc_busy_take(rc_busy_watch *watch, rc_busy out[RC_MAX_GPUS]);

/* Once for each beginning. The thread ends with the last. */
void rc_busy_end(void);

#endif
