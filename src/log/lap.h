/* Measures one stretch after another, with no gap, and gives each as the columns of a log. */
#ifndef RC_LOG_LAP_H
#define RC_LOG_LAP_H

#include "log/idle.h"
#include "log/value.h"

enum { RC_LAP_GPU_COLUMNS = 4, RC_LAP_MOST_COLUMNS = 6 + RC_LAP_GPU_COLUMNS * RC_MAX_GPUS };

/* The column by which a file is known to hold these rows. */
#define RC_LAP_SIGNATURE "host_bytes"

typedef struct rc_laps rc_laps;

/* Points into itself, so it is not to be copied. */
typedef struct {
    rc_entry entries[RC_LAP_MOST_COLUMNS];
    size_t count;
    char gpu_names[RC_MAX_GPUS][RC_LAP_GPU_COLUMNS][32];
    rc_idleness idleness;
} rc_lap;

/* Starts the first stretch. */
rc_status rc_laps_start(rc_laps **out);

/* Ends a stretch and starts the next. Threads may share `laps`. */
rc_status rc_laps_take(rc_laps *laps, rc_lap *out);

/* Starts the stretch afresh. */
rc_status rc_laps_restart(rc_laps *laps);

void rc_laps_stop(rc_laps *laps); /* accepts NULL */

/* Whether a lap has, or with more GPUs could have, a column of this name. */
bool rc_lap_owns(const char *name);

/* Refuses such a name among a user's entries, with RC_ERR_INVALID. */
rc_status rc_lap_check_names(const rc_entry *entries, size_t count, rc_problem *problem);

#endif
