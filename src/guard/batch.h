/* The search for the largest batch size that fits. It predicts from the peaks that it is told,
 * and bisects only where memory turns out not to grow in a straight line. */
#ifndef RC_GUARD_BATCH_H
#define RC_GUARD_BATCH_H

#include "base/status.h"

/* The search ends within this many probes, at 95% or more of the largest size that fits. */
enum { RC_BATCH_MOST_PROBES = 20 };
#define RC_BATCH_LARGEST ((uint64_t)1 << 40)

typedef enum {
    RC_BATCH_SEARCHING,
    RC_BATCH_FOUND,
    RC_BATCH_AT_MAXIMUM,
    RC_BATCH_NOTHING_FITS,
    RC_BATCH_IGNORED /* memory doesn't grow with the size */
} rc_batch_outcome;

typedef struct {
    uint64_t size;
    double load;  /* the peak, as a share of the room */
    double noise; /* how far the load may be off */
    double traffic;
} rc_batch_point;

/* Sizes in here count multiples. */
typedef struct {
    uint64_t multiple;
    uint64_t maximum;
    bool bounded;  /* the user gave the maximum */
    uint64_t low;  /* the largest that fits, or 0 */
    uint64_t high; /* the smallest that doesn't, or 0 */
    unsigned probes;
    unsigned slow_probes; /* in a row, that narrowed the range less than a bisection would have */
    size_t point_count;
    rc_batch_point points[RC_BATCH_MOST_PROBES]; /* the probes that ran to their end */
} rc_batch_search;

/* `maximum` is 0 for none. RC_ERR_INVALID: no size is allowed. */
rc_status rc_batch_begin(uint64_t maximum, uint64_t multiple_of, rc_batch_search *out);

rc_batch_outcome rc_batch_outcome_of(const rc_batch_search *search);

/* The size to probe next, or 0 once the search has ended. */
uint64_t rc_batch_next(const rc_batch_search *search);

typedef struct {
    uint64_t size;
    rc_reading peak_bytes;  /* unknown if it ran out of memory */
    uint64_t room_bytes;    /* the highest peak that fits */
    uint64_t traffic_bytes; /* all that one step allocated, freed since or not; 0 if unknown */
} rc_batch_probe;

void rc_batch_report(rc_batch_search *search, const rc_batch_probe *probe);

/* Whether the last two probes show no growth, though one is many times the other. */
bool rc_batch_is_flat(const rc_batch_search *search);

#endif
