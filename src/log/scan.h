/* Goes through a log's lines in fixed memory. A CSV line goes on past a line end in quotes. */
#ifndef RC_LOG_SCAN_H
#define RC_LOG_SCAN_H

#include "log/cell.h"
#include "os/files.h"

/* Set the first four fields, and leave the rest 0. */
typedef struct {
    rc_file file;
    bool csv;
    uint64_t offset; /* where the next line starts */
    uint64_t size_bytes;
    rc_status status; /* RC_ERR_LIMIT: the line at `offset` is longer than any of ours */
    rc_buffer window;
    size_t used_bytes;
} rc_scan;

typedef struct {
    rc_span text; /* without its line end; valid until the next line is read */
    rc_span end;  /* empty if the file stops first */
    bool in_quotes;
} rc_line;

/* False after the last line, or when `status` is set. */
bool rc_scan_next(rc_scan *scan, rc_line *out);
void rc_scan_free(rc_scan *scan);

/* Takes the first cell off a CSV line, quotes and all. False if there is none left. */
bool rc_line_take_cell(rc_span *rest, rc_span *cell);

/* Replaces the content of `out` with what a cell of text says. */
void rc_cell_unquote(rc_span cell, rc_buffer *out);

#endif
