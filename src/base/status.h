/* Helpers for the status codes and readings of reclaim.h. */
#ifndef RC_BASE_STATUS_H
#define RC_BASE_STATUS_H

#include "reclaim.h"

#define RC_KIB ((uint64_t)1 << 10)
#define RC_MIB ((uint64_t)1 << 20)
#define RC_GIB ((uint64_t)1 << 30)
#define RC_NS_PER_SECOND 1000000000
#define RC_COUNT(array) (sizeof(array) / sizeof *(array))
#define RC_UNKNOWN ((rc_reading){0, false})

rc_status rc_status_from_errno(int error);

/* How often a buffer or an array has failed to grow, or the system has said ENOMEM, on any thread.
 * Code that goes on past what it can't read compares this before and after, since a file that is
 * missing is no fault, but one that there was no room for makes its result untrue. */
uint64_t rc_shortages(void);
void rc_note_shortage(void);

static inline rc_reading rc_known(uint64_t value)
{
    return (rc_reading){value, true};
}

static inline uint64_t rc_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t rc_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* How far `a` lies above `b`, or 0. */
static inline uint64_t rc_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The same for readings: unknown if either is. */
static inline rc_reading rc_reading_excess(rc_reading a, rc_reading b)
{
    return a.valid && b.valid ? rc_known(rc_excess(a.value, b.value)) : RC_UNKNOWN;
}

static inline rc_reading rc_gpu_cached(const rc_gpu_usage *gpu)
{
    return gpu->cached_known ? rc_known(gpu->cached_bytes) : RC_UNKNOWN;
}

#endif
