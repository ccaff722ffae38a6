/* What a CSV cell stands for. The writer marks any text that this would not call text, and the
 * reader converts by it, so the two can't disagree. */
#ifndef RC_LOG_CELL_H
#define RC_LOG_CELL_H

#include "base/status.h"
#include "log/value.h"

typedef struct {
    const char *text;
    size_t length;
} rc_span;

bool rc_span_is(rc_span span, const char *word);
bool rc_span_ends_with(rc_span span, const char *word);
rc_span rc_span_trim(rc_span span);

typedef enum {
    RC_CELL_EMPTY,
    RC_CELL_TRUE,
    RC_CELL_FALSE,
    RC_CELL_INTEGER,
    RC_CELL_REAL,    /* nan and inf too */
    RC_CELL_FIGURES, /* a number only in some locale: 0,5 or 1,234.5 or 1 234 */
    RC_CELL_JSON,    /* in brackets or braces */
    RC_CELL_MARKED,  /* text after a mark */
    RC_CELL_TEXT
} rc_cell_kind;

/* For a cell without its quotes. */
rc_cell_kind rc_cell_classify(rc_span cell);

/* The exact value of a cell such as -12 or 0.25: up to 15 digits, no blank and no exponent. For any
 * other, RC_NO_DATUM. Most of a log's cells are such, and a general parser takes twice as long. */
rc_datum rc_cell_short_number(rc_span cell);

/* Reads a number's cell as a locale with this decimal `point` wrote it, and puts it into `out`,
 * which has room for one byte more than the cell, in C's spelling. False if no such locale
 * writes that: each group after the first has three digits. */
bool rc_cell_delocalise(rc_span cell, char point, char *out);

/* For the last cell of a line that has no line end: whether it can't be the start of a longer one.
 * That tells an editor's work from a kill's. */
bool rc_cell_is_whole(rc_span column, rc_span cell);

#endif
