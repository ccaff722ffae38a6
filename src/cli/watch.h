/* The state of `reclaim watch`. */
#ifndef RC_CLI_WATCH_H
#define RC_CLI_WATCH_H

#include "cli/canvas.h"
#include "cli/rows.h"

enum { RC_RECENT_SAMPLES = 60 };

typedef struct {
    uint64_t at_ns;
    uint64_t host_bytes;
    rc_reading gpu_bytes;
} rc_moment;

/* A kernel, or the process that was asked for, with its descendants. */
typedef struct {
    rc_process root; /* only to know it again */
    rc_buffer name;
    rc_buffer place;
    rc_tree tree;
    rc_tally tally;
    rc_gpu_tally gpu;
    double cpu_percent;
    rc_moment recent[RC_RECENT_SAMPLES]; /* oldest first */
    size_t recent_count;
} rc_subject;

typedef struct {
    int64_t pid;       /* 0 for the user's kernels */
    rc_array subjects; /* of rc_subject, those that hold most first */
    rc_cards cards;
    rc_reading limit_bytes;
    rc_reading available_bytes;
    rc_rows rows;
} rc_watch;

/* Appends one picture of it all. */
void rc_watch_draw(rc_watch *watch, const rc_look *look, rc_buffer *out);

#endif
