/* Results between their C structures and their Python forms. */
#ifndef RC_EXT_RECORDS_H
#define RC_EXT_RECORDS_H

#include "ext/ext.h"

#include "meter/account.h"

/* Each returns a new dict of the Python class's fields. `host` is again such a dict, and `gpus`
 * is a dict of them by ordinal. */
PyObject *rc_measurement_to_python(const rc_measurement *measured);
PyObject *rc_statement_to_python(const rc_statement *statement);

/* Each reads the attributes of an instance of that class. False: an exception is set. */
bool rc_measurement_from_python(PyObject *result, rc_measurement *out);
bool rc_statement_from_python(PyObject *result, rc_statement *out);

#endif
