/* Whether a series of sizes is leaking. It takes constant memory, however long the series.
 *
 * What is judged is the floor: at each moment, the least that is ever held afterwards. A leak
 * raises it to the end. A warm-up raises it only at first, and a sawtooth not at all. */
#ifndef RC_METER_TREND_H
#define RC_METER_TREND_H

#include "base/status.h"

enum { RC_TREND_LEAST_SECONDS = 5, RC_TREND_LEAST_POINTS = 6, RC_TREND_MOST_POINTS = 128 };

typedef struct {
    double seconds;
    double bytes;
} rc_trend_point;

/* Starts as {0}, and owns nothing. */
typedef struct {
    rc_trend_point lows[RC_TREND_MOST_POINTS]; /* the lowest point of each stretch of time */
    size_t count;
    double stretch_seconds;
    double origin_seconds;
    rc_trend_point last;
} rc_trend;

typedef enum {
    RC_TREND_TOO_SHORT, /* under RC_TREND_LEAST_SECONDS or RC_TREND_LEAST_POINTS: no verdict */
    RC_TREND_FLAT,
    RC_TREND_LEVELLED, /* it rose, and stopped or is stopping */
    RC_TREND_SAWTOOTH, /* it rises, and falls back */
    RC_TREND_GROWING
} rc_trend_shape;

typedef struct {
    rc_trend_shape shape;
    double bytes_per_second; /* the rate that the floor kept up; near 0 unless it is growing */
    uint64_t level_bytes;    /* the size at the end, before any fall as the program wound down */
} rc_trend_verdict;

/* `seconds` counts from any origin. A point that is earlier than the last is ignored. */
void rc_trend_add(rc_trend *trend, double seconds, uint64_t bytes);

rc_trend_verdict rc_trend_judge(const rc_trend *trend);

/* How long after the end it would reach `limit_bytes`. Unknown unless it is growing. */
rc_reading rc_trend_seconds_left(const rc_trend_verdict *verdict, rc_reading limit_bytes);

/* too-short, flat, levelled, sawtooth or growing. */
const char *rc_trend_name(rc_trend_shape shape);

#endif
