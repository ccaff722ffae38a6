/* The rows of a log that one run of a program wrote, and their place in time.
 *
 * A log is appended to, so it may hold several runs, and a verdict over two of them would be false.
 * The rows of one run follow each other with no gap, and that is how they are told apart. */
#ifndef RC_LOG_STINT_H
#define RC_LOG_STINT_H

#include "base/status.h"

/* What matters here of a row. A figure that the row lacks is NaN. */
typedef struct {
    double time; /* at its end */
    double seconds;
    double host_bytes;
    double processes; /* only `reclaim run` writes it, and 0 once its command has ended */
} rc_stint_row;

/* Starts as {0}. */
typedef struct {
    uint64_t rows;
    double start_time;      /* NaN if the first row has no time */
    double elapsed_seconds; /* from the start to the end of the latest row */
    double covered_seconds; /* the rows' lengths, added up */
    rc_stint_row last;
    bool seamless; /* the last row began where the one before it ended */
    bool timed;    /* `time` advances: a spreadsheet may have rounded that away */
    bool unsorted;
} rc_stint;

/* False, with nothing changed: the row belongs to another run. The first row is always taken. */
bool rc_stint_add(rc_stint *stint, rc_stint_row row);

/* Whether the rows are no single series: they were sorted by something else than time, or they
 * overlap because several processes wrote them. */
bool rc_stint_is_jumbled(const rc_stint *stint);

#endif
