/* What is remembered of a tree's samples, or of one rank's: peaks, trends, and the stretch that the
 * next row of a log will cover. Neither grows with time, and each starts as {0}. */
#ifndef RC_METER_TALLY_H
#define RC_METER_TALLY_H

#include "meter/cards.h"
#include "meter/trend.h"

typedef struct {
    uint64_t start_ns;
    uint64_t cpu_ns;
    uint64_t peak_bytes;
    bool inexact;
} rc_stretch;

typedef struct {
    rc_reading rank;
    rc_tree_figures now;  /* with no process left, the sizes are the last that were read */
    uint64_t now_ns;      /* of the last sample */
    uint64_t cpu_ns;      /* the figure then, which falls when a member leaves unwaited for */
    rc_tree_figures peak; /* at the highest point; `processes` and the virtual peak are the most */
    rc_trend trend;
    rc_stretch stretch;
} rc_tally;

/* Takes in a sample. */
void rc_tally_add(rc_tally *tally, rc_tree_figures figures, uint64_t now_ns);

/* For a peak that was learnt of later than it happened. */
void rc_tally_raise(rc_tally *tally, uint64_t peak_bytes);

/* Over the stretch so far. */
double rc_tally_seconds(const rc_tally *tally);
double rc_tally_cpu_percent(const rc_tally *tally);

void rc_tally_next_stretch(rc_tally *tally);

typedef struct {
    uint64_t sum;
    uint64_t count;
} rc_mean;

rc_reading rc_mean_read(rc_mean mean); /* to the nearest whole number */

typedef struct {
    rc_reading bytes;
    rc_reading stretch_peak_bytes;
    uint64_t peak_bytes;
    rc_mean busy_percent; /* over the samples at which the tree held any of the card */
    rc_mean memory_busy_percent;
} rc_card_tally;

typedef struct {
    rc_card_tally cards[RC_MAX_GPUS]; /* in the order of rc_cards */
    rc_reading bytes;                 /* on all of them */
    uint64_t peak_bytes;
    bool had_gap;
    rc_trend trend;
} rc_gpu_tally;

/* Takes in what `tree` held at the cards' last sample. */
void rc_gpu_tally_add(rc_gpu_tally *tally, rc_cards *cards, const rc_tree *tree, uint64_t now_ns);
void rc_gpu_tally_next_stretch(rc_gpu_tally *tally);

/* Unknown with no GPU, or if nothing was seen but something may have been missed. */
rc_reading rc_gpu_tally_peak(const rc_gpu_tally *tally);

#endif
