/* What one framework's public counters prove about the time between two readings of them. */
#ifndef RC_GPU_COUNTERS_H
#define RC_GPU_COUNTERS_H

#include "base/highwater.h"

/* All but the live size may be unknown. */
typedef struct {
    uint64_t live_bytes;
    rc_reading held_bytes;      /* live and cached together */
    rc_reading peak_live_bytes; /* the framework's own peaks */
    rc_reading peak_held_bytes;
    rc_reading traffic_bytes; /* all bytes ever allocated plus all ever freed */
    rc_reading allocations;   /* how many were ever made */
    bool lifetime_peaks;      /* nobody can reset the peaks */
} rc_allocator_counters;

/* What is known of a size over a stretch of time. */
typedef struct {
    uint64_t end_bytes;
    uint64_t floor_bytes; /* it was never lower */
    rc_highwater peak;
} rc_course;

typedef struct {
    rc_course live;
    rc_course held; /* where the framework doesn't tell, the live size with no ceiling */
} rc_courses;

rc_courses rc_counters_between(const rc_allocator_counters *old, const rc_allocator_counters *now);

rc_course rc_course_at(uint64_t bytes);

/* Lengthens `course` by the stretch that followed it. */
void rc_course_extend(rc_course *course, rc_course next);

/* The sum of sizes over the same stretch. Their peaks need not have come together, so that of the
 * sum is exact only if at most one size moved, or if all ended at their highest. */
rc_course rc_course_sum(const rc_course *parts, size_t count);

#endif
