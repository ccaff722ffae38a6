/* Writes rows of named values to a CSV or JSON Lines file. It measures nothing, starts no thread,
 * and holds no file open between calls. docs/formats.md gives the format.
 *
 * Threads may share a writer, a fork's child may go on using it, and any number of writers in any
 * processes may share a file: they take turns, so that it stays one table. */
#ifndef RC_LOG_WRITER_H
#define RC_LOG_WRITER_H

#include "log/value.h"

enum {
    RC_LOG_MOST_COLUMNS = 4096,
    RC_LOG_MOST_NAME_BYTES = 512,
    RC_LOG_MOST_ROW_BYTES = 1 << 20,
    RC_LOG_MOST_WAITING_BYTES = 2 << 20
};

/* A log with no such column has version 1 of the format. No row may bring it. */
#define RC_LOG_VERSION_COLUMN "reclaim_format"

typedef struct rc_writer rc_writer;

typedef struct {
    /* A column that every row has. A file that holds something else, such as a data set called
     * train.csv, is told by the lack of it and left alone. NULL accepts any table. */
    const char *signature;
    /* Whether to wait for the disk too, at most once a second and at the close. Either way, a row
     * that was written survives the death of the process. */
    bool durable;
} rc_writer_options;

/* Makes the file, or appends to it. The name ends in .csv, .jsonl or .ndjson, or else is that of a
 * pipe or a terminal, which gets JSON Lines. "{rank}" in it is expanded, as rank.h says.
 * A line that a kill left unfinished is moved to the file of that name plus ".torn".
 * RC_ERR_INVALID: a bad name. RC_ERR_PARSE: the file is not such a log. Others: it can't be
 * written. On failure *out is NULL, and the file is as it was. */
rc_status rc_writer_open(const char *path, rc_writer_options options, rc_writer **out,
                         rc_problem *problem);

/* Copies a row into memory, for the next flush. Rows may differ in their names and in the order.
 * RC_ERR_INVALID: it is empty, or a name is empty or comes twice. RC_ERR_LIMIT: it is too large.
 * RC_ERR_NOMEM: it is lost, as is any row once RC_LOG_MOST_WAITING_BYTES are waiting. */
rc_status rc_writer_add(rc_writer *writer, const rc_entry *entries, size_t count,
                        rc_problem *problem);

/* Whether rc_writer_add would refuse the row. */
rc_status rc_writer_check(rc_writer *writer, const rc_entry *entries, size_t count,
                          rc_problem *problem);

/* For a row that was lost on its way here, so that the close tells of it too. */
void rc_writer_count_loss(rc_writer *writer);

/* Writes the waiting rows in one step. A new name widens a CSV file atomically: its column goes
 * before that of the row's next name. After a failure, such as a full disk, the file has only
 * whole rows, and these go on waiting for the next flush. A file that may never be
 * replaced gets the rows without their new columns, and that is a failure too. */
rc_status rc_writer_flush(rc_writer *writer, rc_problem *problem);

/* Adds and flushes. */
rc_status rc_writer_row(rc_writer *writer, const rc_entry *entries, size_t count,
                        rc_problem *problem);

/* The file's absolute name, with the rank in it. */
const char *rc_writer_path(const rc_writer *writer);

/* Flushes and frees, and accepts NULL. It fails if any row never reached the file, and the
 * problem says how many. No other thread may be using the writer. */
rc_status rc_writer_close(rc_writer *writer, rc_problem *problem);

#endif
