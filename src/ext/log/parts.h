#ifndef RC_EXT_LOG_PARTS_H
#define RC_EXT_LOG_PARTS_H

#include "ext/ext.h"

#include "log/lap.h"

int rc_ext_add_log_writing(PyObject *module);
int rc_ext_add_log_reading(PyObject *module);
int rc_ext_add_log_laps(PyObject *module);

/* A dict of plain values as the entries of a row. They stay valid without the interpreter lock. */
typedef struct {
    rc_entry *entries;
    size_t count;
    PyObject *held; /* a list of what they point into */
} rc_row;

/* False: an exception is set. The row is to be freed either way. */
bool rc_row_from_python(PyObject *values, rc_row *out);
void rc_row_free(rc_row *row);

/* Returns the tuple that _core.pyi calls _Lap. */
PyObject *rc_lap_to_python(const rc_lap *lap);

#endif
