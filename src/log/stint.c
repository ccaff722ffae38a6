/* Any comparison with NaN is false, so a missing figure never splits a run. */
#include "log/stint.h"

#include <math.h>

#define CLEAR_GAP_SECONDS 1.0 /* more than rounding or a busy machine would explain */
#define RESTART_GAP_SECONDS 0.02
#define ROUNDING_SECONDS 0.002
#define LATEST_TIME 1e10 /* the year 2286: a later one is in another unit */

static double gap_before(const rc_stint *stint, rc_stint_row row)
{
    return row.time - row.seconds - stint->last.time;
}

static bool begins_another(const rc_stint *stint, rc_stint_row row)
{
    if (stint->last.processes == 0)
        return true;
    if (!stint->seamless)
        return false; /* gaps mean nothing in a log from which rows were deleted */
    double gap = gap_before(stint, row);
    bool restarted = isnan(row.processes) && gap > RESTART_GAP_SECONDS &&
                     row.host_bytes < stint->last.host_bytes / 2;
    return restarted || gap > CLEAR_GAP_SECONDS || row.time < stint->last.time - CLEAR_GAP_SECONDS;
}

bool rc_stint_add(rc_stint *stint, rc_stint_row row)
{
    if (row.time > LATEST_TIME)
        row.time = NAN;
    double seconds = row.seconds > 0 ? row.seconds : 0;
    if (stint->rows == 0) {
        stint->start_time = row.time - seconds;
    } else if (begins_another(stint, row)) {
        return false;
    } else {
        double slack = fmin(seconds / 2 + ROUNDING_SECONDS, CLEAR_GAP_SECONDS);
        stint->seamless = fabs(gap_before(stint, row)) <= slack;
        stint->timed = stint->timed || fabs(row.time - stint->last.time) > 0;
    }
    stint->rows++;
    stint->last = row;
    stint->covered_seconds += seconds;
    double elapsed = row.time - stint->start_time;
    if (!stint->timed || isnan(elapsed))
        elapsed = stint->elapsed_seconds + seconds;
    stint->unsorted = stint->unsorted || elapsed < stint->elapsed_seconds - CLEAR_GAP_SECONDS;
    stint->elapsed_seconds = fmax(elapsed, stint->elapsed_seconds);
    return true;
}

bool rc_stint_is_jumbled(const rc_stint *stint)
{
    return stint->unsorted ||
           stint->covered_seconds > 1.25 * stint->elapsed_seconds + CLEAR_GAP_SECONDS;
}
