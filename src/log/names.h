/* Numbers for the names of columns, from 0 up. */
#ifndef RC_LOG_NAMES_H
#define RC_LOG_NAMES_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/table.h"
#include "log/cell.h"

/* Starts as {0}. */
typedef struct {
    rc_buffer text;
    rc_array starts; /* uint32_t offsets into `text` */
    rc_table numbers;
} rc_names;

/* Gives it the next number if it has none. RC_TABLE_ABSENT: out of memory. */
uint32_t rc_names_add(rc_names *names, rc_span name);
bool rc_names_has(const rc_names *names, const char *name);

/* Valid until the next name is added. */
const char *rc_names_get(const rc_names *names, uint32_t number);
void rc_names_free(rc_names *names);

#endif
