/* A log's file, and what is known of its content. The caller holds RC_LOCK_LOG. */
#ifndef RC_LOG_LOGFILE_H
#define RC_LOG_LOGFILE_H

#include "log/names.h"
#include "log/value.h"
#include "os/appending.h"

typedef struct {
    rc_buffer path;
    rc_buffer signature;
    bool csv;
    bool stream;      /* it stays open, and can't be read back or rewritten */
    rc_file file;     /* open between enter and leave */
    rc_stamp stamp;   /* as it was last seen; it had only whole lines then */
    rc_names names;   /* of the columns, and of those that are yet to be */
    rc_array columns; /* CSV: a uint32_t from `names` for each, in order */
    rc_buffer header; /* CSV: the first line, as it is in the file */
    bool crlf;
} rc_logfile;

/* Waits for its turn, learns what others did to the file, and sets aside a torn last line. */
rc_status rc_logfile_enter(rc_logfile *log, rc_problem *problem);
void rc_logfile_leave(rc_logfile *log);

/* Adds all of these lines, or none. */
rc_status rc_logfile_append(rc_logfile *log, const rc_buffer *lines, rc_problem *problem);

/* As append, for lines with more columns than the file has. The old ones are in the same order. */
rc_status rc_logfile_widen(rc_logfile *log, const rc_array *columns, const rc_buffer *lines,
                           rc_problem *problem);

void rc_logfile_free(rc_logfile *log);

static inline const char *rc_logfile_line_end(const rc_logfile *log)
{
    return log->crlf ? "\r\n" : "\n";
}

/* What some programs put at the start of UTF-8. */
#define RC_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of that mark at the start of the file, or 0. */
size_t rc_logfile_start(const rc_logfile *log, uint64_t size_bytes);

/* The problem for a scan that stopped with `status`. */
rc_status rc_logfile_unreadable(const rc_logfile *log, rc_status status, rc_problem *problem);

#endif
