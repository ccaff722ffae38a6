/* A log whose rows hold the caller's values, and then the time and memory since the row before.
 * writer.h tells how the file is kept, and what threads and forks may do. */
#ifndef RC_LOG_LOG_H
#define RC_LOG_LOG_H

#include "log/lap.h"
#include "log/writer.h"

typedef struct rc_logger rc_logger;

/* Opens the file as rc_writer_open does, and starts measuring the first row. */
rc_status rc_logger_open(const char *path, rc_logger **out, rc_problem *problem);

/* Writes a row, which may have no entries of the caller's. `lap` gets the measured part, and may be
 * NULL. RC_ERR_INVALID, RC_ERR_LIMIT: the row is refused, as rc_writer_add says or because a name
 * is that of a measured column, and the stretch goes on. Any other failure is the file's, such as
 * a full disk: the row waits in memory, and is written with the next one. */
rc_status rc_logger_row(rc_logger *logger, const rc_entry *entries, size_t count, rc_lap *lap,
                        rc_problem *problem);

/* For a row that there was no memory to put together. Returns RC_ERR_NOMEM. */
rc_status rc_logger_lose_row(rc_logger *logger, rc_problem *problem);

/* Starts the next row's stretch afresh. */
rc_status rc_logger_restart(rc_logger *logger);

const char *rc_logger_path(const rc_logger *logger);

/* As rc_writer_close. It writes no row of its own. */
rc_status rc_logger_close(rc_logger *logger, rc_problem *problem);

#endif
