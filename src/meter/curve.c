#include "meter/curve.h"

#include <math.h>

#define FIRST_STRETCH_SECONDS (1.0 / 65536)
#define LEAST_WEIGHT 1e-6

static void merge(rc_curve_point *into, rc_curve_point other)
{
    into->weight += other.weight;
    double share = other.weight / into->weight;
    into->seconds += share * (other.seconds - into->seconds);
    into->mean += share * (other.mean - into->mean);
    into->low = fmin(into->low, other.low);
    into->high = fmax(into->high, other.high);
}

/* There is room for one more. */
static void place(rc_curve *curve, rc_curve_point point)
{
    rc_curve_point *points = curve->points.items;
    size_t count = curve->points.count;
    double stretch = floor(point.seconds / curve->stretch_seconds);
    if (count && stretch <= floor(points[count - 1].seconds / curve->stretch_seconds))
        merge(&points[count - 1], point);
    else
        points[curve->points.count++] = point;
}

void rc_curve_thin(rc_curve *curve, size_t most)
{
    const rc_curve_point *points = curve->points.items;
    while (curve->points.count > rc_max(most, 1)) {
        size_t count = curve->points.count;
        curve->stretch_seconds *= 2;
        curve->points.count = 0;
        for (size_t i = 0; i < count; i++)
            place(curve, points[i]);
    }
}

rc_status rc_curve_add(rc_curve *curve, double seconds, double weight, double value)
{
    rc_curve_point point = {seconds, value, value, value, fmax(weight, LEAST_WEIGHT)};
    rc_curve_thin(curve, RC_CURVE_MOST_POINTS - 1);
    if (!rc_array_reserve(&curve->points, 1, sizeof point))
        return RC_ERR_NOMEM;
    if (curve->points.count == 0) {
        curve->stretch_seconds = FIRST_STRETCH_SECONDS;
        curve->whole = point;
    } else {
        merge(&curve->whole, point);
    }
    curve->last = value;
    place(curve, point);
    return RC_OK;
}

void rc_curve_free(rc_curve *curve)
{
    rc_array_free(&curve->points);
}
