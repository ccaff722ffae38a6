/* The buffers behind a column that a library exports through Arrow's C stream interface. The three
 * structures are that interface's, whose layout is frozen. */
#ifndef RC_FOREIGN_COLUMNS_H
#define RC_FOREIGN_COLUMNS_H

#include "base/status.h"

typedef struct rc_arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    struct rc_arrow_schema **children, *dictionary;
    void (*release)(struct rc_arrow_schema *);
    void *private_data;
} rc_arrow_schema;

typedef struct rc_arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers;
    struct rc_arrow_array **children, *dictionary;
    void (*release)(struct rc_arrow_array *);
    void *private_data;
} rc_arrow_array;

typedef struct rc_arrow_stream {
    int (*get_schema)(struct rc_arrow_stream *, rc_arrow_schema *);
    int (*get_next)(struct rc_arrow_stream *, rc_arrow_array *);
    const char *(*get_last_error)(struct rc_arrow_stream *);
    void (*release)(struct rc_arrow_stream *);
    void *private_data;
} rc_arrow_stream;

/* `bytes` reaches to the end of the column's last item; the allocation may go on. */
typedef rc_status (*rc_buffer_visitor)(const void *start, uint64_t bytes, void *context);

/* Reads the stream to its end, and leaves releasing it to the caller. Buffers of a format that is
 * not known here are passed over. RC_ERR_IO: the stream failed. */
rc_status rc_columns_visit(rc_arrow_stream *stream, rc_buffer_visitor visit, void *context);

#endif
