/* The resident size and its peak, from the system's counter or else from the sampler.
 * The caller holds RC_LOCK_METER. */
#ifndef RC_METER_HOST_H
#define RC_METER_HOST_H

#include "base/highwater.h"
#include "os/os.h"

/* The process over the time since the last restart. */
typedef struct {
    rc_os_memory now;
    rc_highwater peak;
} rc_host_stretch;

/* With `restart`, a new stretch begins, and is watched until rc_host_rest(). */
rc_host_stretch rc_host_read(bool restart);

/* Says that no scope is open any longer. */
void rc_host_rest(void);

/* Whether peaks have to be sampled here. */
bool rc_host_is_sampled(void);

/* Overrides RECLAIM_HOST_PEAK, for tests. No scope may be open. */
void rc_host_set_sampled(bool sampled);

#endif
