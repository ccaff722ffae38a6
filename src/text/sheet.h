/* A report's content: a title, a table, and labelled notes below it. Each part is optional.
 * Whatever goes in is treated as users' text. */
#ifndef RC_TEXT_SHEET_H
#define RC_TEXT_SHEET_H

#include "base/buffer.h"

enum { RC_SHEET_MAX_COLUMNS = 16 };

/* Starts as {0}. The buffers hold NUL-terminated strings, one after another. */
typedef struct {
    rc_buffer title;
    rc_buffer cells; /* row by row */
    rc_buffer notes; /* a label, then its text */
    /* A letter for each column: l or r to align it, c for code (left). NULL without a table. */
    const char *columns;
    bool has_header; /* the first row names the columns */
} rc_sheet;

void rc_sheet_title(rc_sheet *sheet, const char *format, ...) RC_PRINTF(2, 3);
void rc_sheet_cell(rc_sheet *sheet, const char *format, ...) RC_PRINTF(2, 3);
void rc_sheet_note(rc_sheet *sheet, const char *label, const char *format, ...) RC_PRINTF(3, 4);

/* Sets the columns, and adds their names as the first row. */
void rc_sheet_header(rc_sheet *sheet, const char *columns, const char *const *names);

void rc_sheet_free(rc_sheet *sheet);

/* Each appends the sheet to `out`. RC_ERR_INVALID: the cells don't fill whole rows. */
rc_status rc_sheet_to_text(const rc_sheet *sheet, rc_buffer *out);
rc_status rc_sheet_to_html(const rc_sheet *sheet, rc_buffer *out);

/* For the renderers. */
rc_status rc_sheet_check(const rc_sheet *sheet);
const char *rc_sheet_first(const rc_buffer *strings);                    /* NULL if there is none */
const char *rc_sheet_next(const rc_buffer *strings, const char *string); /* NULL after the last */

#endif
