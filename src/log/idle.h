/* Telling that a process's GPUs sit idle, waiting for a busy CPU. */
#ifndef RC_LOG_IDLE_H
#define RC_LOG_IDLE_H

#include "meter/busy.h"

typedef struct {
    bool found;
    int ordinal; /* of the GPU that was busiest */
    double busy_percent;
    double cpu_percent; /* 100 is one core */
} rc_idleness;

/* Gathers stretches until they are long enough to judge. Starts as {0}. */
typedef struct {
    double seconds;
    double cpu_seconds;
    double busy_seconds[RC_MAX_GPUS];
    rc_reading family_cpu_ns; /* at the start, if the GPUs were idle before it too */
    bool told;
} rc_idle_watch;

/* Adds the next stretch. It finds idleness at most once for a watch. */
rc_idleness rc_idle_note(rc_idle_watch *watch, const rc_measurement *measured,
                         const rc_busy busy[RC_MAX_GPUS]);

/* Whether such averages mean that a GPU was waiting for the CPU. */
bool rc_idle_is_starved(double seconds, double cpu_percent, double gpu_busy_percent);

#endif
