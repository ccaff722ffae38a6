/* A figure over time, kept at a size that can be drawn however long the series is. Neighbouring
 * values are merged, and each point keeps the lowest and the highest, so that no spike is lost. */
#ifndef RC_METER_CURVE_H
#define RC_METER_CURVE_H

#include "base/array.h"

enum { RC_CURVE_MOST_POINTS = 512 };

typedef struct {
    double seconds; /* a weighted mean, as is `mean` */
    double low;
    double mean;
    double high;
    double weight;
} rc_curve_point;

/* Starts as {0}. */
typedef struct {
    rc_array points;        /* of rc_curve_point, in order of time */
    double stretch_seconds; /* one point stands for all the values in such a stretch */
    rc_curve_point whole;   /* all the values as one */
    double last;
} rc_curve;

/* `weight` is how long the value held. A value that is earlier than the last joins the last point.
 * All three numbers are finite, and only `value` may be negative. */
rc_status rc_curve_add(rc_curve *curve, double seconds, double weight, double value);

/* Merges points until at most `most` are left, or 1. */
void rc_curve_thin(rc_curve *curve, size_t most);

void rc_curve_free(rc_curve *curve);

#endif
