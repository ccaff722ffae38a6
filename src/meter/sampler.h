/* A thread that watches the resident size, for systems that keep no peak that can be restarted.
 * It runs no code of the program's, and so needs no interpreter lock.
 * The caller holds RC_LOCK_METER. */
#ifndef RC_METER_SAMPLER_H
#define RC_METER_SAMPLER_H

#include <stdint.h>

/* If no thread can be had, there are simply no samples. */
void rc_sampler_start(void);

/* The thread ends by itself soon after, unless it is wanted again first. */
void rc_sampler_stop(void);

/* The highest sample since the last call, or 0. */
uint64_t rc_sampler_take(void);

#endif
