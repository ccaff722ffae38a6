/* Copies of small plain data. They lie outside Python's heap, where a few small objects could keep
 * much freed memory in place. Any other object in a container is stood for by a link. */
#ifndef RC_EXT_TIMELINE_COPY_H
#define RC_EXT_TIMELINE_COPY_H

#include "ext/timeline/link.h"

typedef struct rc_copy rc_copy;

/* NULL if it is not plain data, or would take more than `most_bytes`. It sets no exception, and
 * runs no Python code as long as the collector is off. */
rc_copy *rc_copy_make(rc_sorts *sorts, PyObject *value, size_t most_bytes);
size_t rc_copy_bytes(const rc_copy *copy);
int rc_copy_traverse(const rc_copy *copy, visitproc visit, void *arg); /* accepts NULL */
void rc_copy_free(rc_copy *copy);                                      /* accepts NULL */

/* The value again. `living` has containers by the address that they had: those in it are used, and
 * new ones are added, so what was shared is shared again.
 * NULL: a linked object has been freed, or else an exception is set. */
PyObject *rc_copy_rebuild(const rc_copy *copy, PyObject *living);

#endif
