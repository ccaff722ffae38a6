/* The log that `run` and `watch` write. docs/formats.md gives its columns. */
#ifndef RC_CLI_ROWS_H
#define RC_CLI_ROWS_H

#include "log/writer.h"
#include "meter/tally.h"
#include "os/files.h"

/* Starts as {0}, which is no log: the calls then do nothing. */
typedef struct {
    rc_writer *writer;
    rc_datum time; /* of the rows being added */
    bool warned;
    bool is_stream;
    rc_file stream; /* the same pipe or terminal as the writer's */
    rc_problem problem;
} rc_rows;

typedef struct {
    int64_t pid;
    const char *name;
    bool is_rank;
    rc_reading limit_bytes;
    rc_datum run_exact; /* known only for the last row */
    const rc_cards *cards;
    rc_gpu_tally *gpu; /* NULL leaves the GPU columns empty */
} rc_row_subject;

/* Says what is wrong, and returns false. A NULL `path` is no log. */
bool rc_rows_open(rc_rows *rows, const char *path);

/* False if it is a pipe whose reader has fallen behind, so that a flush would wait for it. */
bool rc_rows_have_room(const rc_rows *rows, int patience_ms);

/* The next rows belong to this moment. */
void rc_rows_stamp(rc_rows *rows);

/* Adds the tallies' stretch as a row, and starts the next stretch even if there is no log. */
void rc_rows_add(rc_rows *rows, const rc_row_subject *subject, rc_tally *tally);

/* False if the rows could not be written. They wait for the next try. */
bool rc_rows_flush(rc_rows *rows);

/* As rc_rows_flush, for when the work goes on regardless: the first failure is announced. */
void rc_rows_flush_or_warn(rc_rows *rows, const char *consolation);

/* Says so, and returns false, if any row was lost. */
bool rc_rows_close(rc_rows *rows);

#endif
