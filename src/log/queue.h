/* Rows that are spelt and wait to be written. A CSV line can't be put together any sooner: another
 * process may change the file's columns first. */
#ifndef RC_LOG_QUEUE_H
#define RC_LOG_QUEUE_H

#include "log/logfile.h"

/* Starts as {0}. */
typedef struct {
    size_t rows;
    rc_buffer text; /* whole lines of JSON, or else CSV cells with nothing between them */
    rc_array cells; /* CSV: whose each cell is, and where */
    rc_array slots; /* scratch, one for each of the log's names */
} rc_queue;

/* Fails as rc_writer_add does, and then leaves the queue as it was. Without `keep` it
 * always does. */
rc_status rc_queue_add(rc_queue *queue, rc_logfile *log, const rc_entry *entries, size_t count,
                       bool keep, rc_problem *problem);

size_t rc_queue_bytes(const rc_queue *queue);

/* Writes the rows to a file that was entered. Those that fail to get there stay. */
rc_status rc_queue_write(rc_queue *queue, rc_logfile *log, rc_problem *problem);

void rc_queue_clear(rc_queue *queue);
void rc_queue_free(rc_queue *queue);

#endif
