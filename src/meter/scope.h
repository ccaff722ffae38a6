/* What scopes offer the rest of the library, beyond reclaim.h. */
#ifndef RC_METER_SCOPE_H
#define RC_METER_SCOPE_H

#include "base/highwater.h"

/* A measurement, with the figures that only accounts need. */
typedef struct {
    rc_measurement measured;
    rc_reading mapped_bytes;              /* resident and backed by files, at the end */
    rc_highwater held_peaks[RC_MAX_GPUS]; /* by ordinal: live and cached bytes together */
} rc_scope_detail;

rc_status rc_scope_read_detail(rc_scope *scope, rc_scope_detail *out);

/* Whether any scope is open. */
bool rc_scope_any_open(void);

#endif
