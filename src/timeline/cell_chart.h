/* The panel's chart of one pool of memory: a bar for each cell, as SVG that suits any theme. */
#ifndef RC_TIMELINE_CELL_CHART_H
#define RC_TIMELINE_CELL_CHART_H

#include "base/buffer.h"

typedef struct {
    uint64_t number;
    rc_reading end_bytes;
    rc_reading peak_bytes; /* absolute */
    bool exact;            /* false where the peak is a lower bound */
    bool failed;
    bool undone;        /* by a rollback */
    const char *source; /* the start of the cell; users' text */
} rc_cell_bar;

typedef struct {
    const char *title;
    rc_reading limit_bytes;
    const char *limit_name;
    const rc_cell_bar *bars;
    size_t count;
} rc_cell_chart;

rc_status rc_cell_chart_to_svg(const rc_cell_chart *chart, rc_buffer *out);

#endif
