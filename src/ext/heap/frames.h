#ifndef RC_EXT_HEAP_FRAMES_H
#define RC_EXT_HEAP_FRAMES_H

#include "ext/ext.h"

/* As the tp_traverse of a generator, a coroutine or an asynchronous generator, but it visits only
 * the references that are in their objects' counts. */
int rc_generator_traverse(PyObject *object, visitproc visit, void *context);

#endif
