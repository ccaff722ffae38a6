#include "meter/trend.h"

#include <string.h>

#define FIRST_STRETCH_SECONDS (1.0 / 32)
#define DAY_SECONDS 86400.0
#define LEAST_RISE_BYTES ((double)RC_MIB)
#define LEAST_DAILY_SHARE 0.02 /* of the size: a slower creep harms no job */
#define WIND_DOWN_SHARE 0.2    /* of the run: the most that its final fall may take */
#define WARM_UP_SHARE 0.25
#define LONGEST_TOOTH_SHARE 0.25
#define STEADY_SHARE 0.9 /* of one part's rise, that the next has if the rate is constant */

enum { MOST_PARTS = 4, LOW_WINDOWS = 8 };

typedef struct {
    const rc_trend_point *points;
    size_t count;
} series;

/* Recording */

static uint64_t stretch_of(const rc_trend *trend, rc_trend_point point)
{
    return (uint64_t)(point.seconds / trend->stretch_seconds);
}

static void keep_if_lowest(rc_trend *trend, rc_trend_point point)
{
    rc_trend_point *low = trend->count ? &trend->lows[trend->count - 1] : NULL;
    if (!low || stretch_of(trend, *low) != stretch_of(trend, point))
        trend->lows[trend->count++] = point;
    else if (point.bytes <= low->bytes)
        *low = point;
}

static void double_stretches(rc_trend *trend)
{
    size_t count = trend->count;
    trend->stretch_seconds *= 2;
    trend->count = 0;
    for (size_t i = 0; i < count; i++)
        keep_if_lowest(trend, trend->lows[i]);
}

void rc_trend_add(rc_trend *trend, double seconds, uint64_t bytes)
{
    if (trend->count == 0)
        *trend = (rc_trend){.stretch_seconds = FIRST_STRETCH_SECONDS, .origin_seconds = seconds};
    rc_trend_point point = {seconds - trend->origin_seconds, (double)bytes};
    if (!(point.seconds >= trend->last.seconds && point.seconds < 1e12))
        return;
    while (trend->count == RC_TREND_MOST_POINTS)
        double_stretches(trend);
    keep_if_lowest(trend, point);
    trend->last = point;
}

/* Finding the part that can be judged */

static double duration(series run)
{
    return run.points[run.count - 1].seconds;
}

/* Not fmax and fmin, for which the executable would have to load libm. */
static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

/* A program frees its memory as it ends, which would make the floor of any leak flat. */
static series without_wind_down(series run)
{
    double earliest = duration(run) * (1 - WIND_DOWN_SHARE);
    size_t top = run.count - 1;
    for (size_t i = top - 1; i > 0 && run.points[i].seconds >= earliest; i--) {
        if (run.points[i].bytes < run.points[top].bytes - LEAST_RISE_BYTES)
            break;
        if (run.points[i].bytes > run.points[top].bytes)
            top = i;
    }
    return (series){run.points, top + 1};
}

static double deepest_fall(series run)
{
    double top = 0;
    double fall = 0;
    for (size_t i = 0; i < run.count; i++) {
        if (run.points[i].seconds < duration(run) * WARM_UP_SHARE)
            continue;
        top = larger(top, run.points[i].bytes);
        fall = larger(fall, top - run.points[i].bytes);
    }
    return fall;
}

/* The last tooth of a sawtooth has not fallen yet, and looks like a leak. */
static series without_last_tooth(series run, double fall)
{
    size_t trough = 0;
    double top = 0;
    for (size_t i = 0; i < run.count; i++) {
        double bytes = run.points[i].bytes;
        if (bytes < top - fall / 2 || bytes <= run.points[trough].bytes) {
            trough = i;
            top = bytes;
        }
        top = larger(top, bytes);
    }
    double rise = top - run.points[trough].bytes;
    bool is_tooth = trough > 0 && rise > fall / 8 && rise < fall * 1.5;
    return is_tooth ? (series){run.points, trough + 1} : run;
}

/* Judging */

static double between(const rc_trend_point *before, const rc_trend_point *after, double seconds)
{
    double share = (seconds - before->seconds) / (after->seconds - before->seconds);
    return before->bytes + share * (after->bytes - before->bytes);
}

/* Under a short tooth it runs straight from trough to trough, rather than in a step. */
static series floor_of(series run, rc_trend_point *room)
{
    memcpy(room, run.points, run.count * sizeof *room);
    size_t next = run.count - 1; /* the nearest later point that lies on the floor */
    for (size_t i = next; i-- > 0;) {
        if (room[i].bytes > room[next].bytes) {
            room[i].bytes = room[next].bytes;
            continue;
        }
        if (room[next].seconds - room[i].seconds < duration(run) * LONGEST_TOOTH_SHARE)
            for (size_t k = i + 1; k < next; k++)
                room[k].bytes = between(&room[i], &room[next], room[k].seconds);
        next = i;
    }
    return (series){room, run.count};
}

static double bytes_at(series run, double seconds)
{
    size_t i = 0;
    while (i + 1 < run.count && run.points[i].seconds < seconds)
        i++;
    const rc_trend_point *after = &run.points[i];
    return i == 0 || after->seconds <= seconds ? after->bytes : between(after - 1, after, seconds);
}

/* By least squares. */
static double slope_from(series run, double seconds)
{
    double count = 0;
    rc_trend_point sum = {0};
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < run.count; i++) {
        if (run.points[i].seconds < seconds && i + 2 < run.count)
            continue;
        rc_trend_point point = {run.points[i].seconds - seconds, run.points[i].bytes};
        count++;
        sum = (rc_trend_point){sum.seconds + point.seconds, sum.bytes + point.bytes};
        squares += point.seconds * point.seconds;
        products += point.seconds * point.bytes;
    }
    double spread = count * squares - sum.seconds * sum.seconds;
    return spread > 0 ? (count * products - sum.seconds * sum.bytes) / spread : 0;
}

/* A way to test the floor: its end is cut into parts, each of which must rise. */
typedef struct {
    double from_share;
    size_t parts;
    double kept_share; /* of the first part's rise, that the last must keep: less is levelling */
} test;

typedef struct {
    double least_rise_bytes; /* what the slowest part would add over all the parts */
    double bytes_per_second;
    bool even;
    bool kept_up;
} climb;

static climb measure_climb(series floor, const test *way)
{
    double from = duration(floor) * way->from_share;
    double width = (duration(floor) - from) / (double)way->parts;
    double rises[MOST_PARTS] = {0};
    double least = bytes_at(floor, duration(floor));
    double most = 0;
    for (size_t i = 0; i < way->parts; i++) {
        double start = from + width * (double)i;
        rises[i] = bytes_at(floor, start + width) - bytes_at(floor, start);
        least = smaller(least, rises[i]);
        most = larger(most, rises[i]);
    }
    /* Neither the time before a leak began is part of its rate, nor a large step beside it, which
     * may fall into two parts. */
    bool even = most <= 3 * least;
    const double *last = &rises[way->parts - 3];
    double lately = smaller(last[0], smaller(last[1], last[2]));
    return (climb){
        .least_rise_bytes = least * (double)way->parts,
        .bytes_per_second = even ? slope_from(floor, from) : lately / width,
        .even = even,
        .kept_up = rises[way->parts - 1] >=
                   smaller(way->kept_share * rises[0], STEADY_SHARE * rises[way->parts - 2]),
    };
}

/* Noise lifts the floor a little too, but hardly ever each window's lowest point in turn. */
static bool lows_rise_in_turn(series run)
{
    double previous = -1;
    size_t i = 0;
    for (int window = 1; window <= LOW_WINDOWS; window++) {
        double end = duration(run) * window / (double)LOW_WINDOWS;
        double low = -1;
        for (; i < run.count && run.points[i].seconds <= end; i++)
            low = low < 0 ? run.points[i].bytes : smaller(low, run.points[i].bytes);
        if (low <= previous)
            return false;
        previous = low;
    }
    return true;
}

static bool is_leak(series run, double fall, climb found)
{
    double daily_bytes = found.bytes_per_second * larger(duration(run), DAY_SECONDS);
    return found.kept_up && found.least_rise_bytes >= LEAST_RISE_BYTES &&
           daily_bytes >= LEAST_DAILY_SHARE * run.points[run.count - 1].bytes &&
           (found.least_rise_bytes >= fall / 4 || lows_rise_in_turn(run));
}

static rc_trend_shape shape_without_leak(series floor, double fall)
{
    double end_bytes = floor.points[floor.count - 1].bytes;
    double notable = larger(2 * LEAST_RISE_BYTES, end_bytes / 20);
    if (fall >= notable)
        return RC_TREND_SAWTOOTH;
    double rise = end_bytes - bytes_at(floor, duration(floor) / 10);
    return rise >= notable ? RC_TREND_LEVELLED : RC_TREND_FLAT;
}

rc_trend_verdict rc_trend_judge(const rc_trend *trend)
{
    static const test in_steps = {WARM_UP_SHARE, 3, 0.45}; /* allows one step an epoch */
    static const test from_midway = {0.5, 4, 0.7};
    if (trend->last.seconds < (double)RC_TREND_LEAST_SECONDS ||
        trend->count < RC_TREND_LEAST_POINTS)
        return (rc_trend_verdict){.level_bytes = (uint64_t)trend->last.bytes};

    series run = without_wind_down((series){trend->lows, trend->count});
    rc_trend_verdict verdict = {.level_bytes = (uint64_t)run.points[run.count - 1].bytes};
    double fall = deepest_fall(run);
    run = without_last_tooth(run, fall);
    rc_trend_point room[RC_TREND_MOST_POINTS];
    series floor = floor_of(run, room);
    climb early = measure_climb(floor, &in_steps);
    climb late = measure_climb(floor, &from_midway);
    bool leaks_early = is_leak(run, fall, early);
    bool leaks_late = is_leak(run, fall, late);
    verdict.shape = leaks_early || leaks_late ? RC_TREND_GROWING : shape_without_leak(floor, fall);
    if (leaks_early && (early.even || !leaks_late))
        verdict.bytes_per_second = early.bytes_per_second;
    else
        verdict.bytes_per_second =
            leaks_late ? late.bytes_per_second : late.least_rise_bytes / (duration(floor) / 2);
    return verdict;
}

rc_reading rc_trend_seconds_left(const rc_trend_verdict *verdict, rc_reading limit_bytes)
{
    if (verdict->shape != RC_TREND_GROWING || !limit_bytes.valid)
        return RC_UNKNOWN;
    double room_bytes = (double)rc_excess(limit_bytes.value, verdict->level_bytes);
    return rc_known((uint64_t)smaller(room_bytes / verdict->bytes_per_second, 1e15));
}

const char *rc_trend_name(rc_trend_shape shape)
{
    static const char *const names[] = {"too-short", "flat", "levelled", "sawtooth", "growing"};
    return names[shape];
}
