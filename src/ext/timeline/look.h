/* Looking at a value: a digest of all that it holds, within bounds, without running its code.
 * Plain data counts by its content, and any other object by its address as well. */
#ifndef RC_EXT_TIMELINE_LOOK_H
#define RC_EXT_TIMELINE_LOOK_H

#include "ext/timeline/sorts.h"

#include "base/array.h"
#include "timeline/digest.h"

/* Starts with the first four set, and serves for any number of looks within one call. */
typedef struct {
    rc_sorts sorts;
    PyObject *describe;   /* gives plain data, and further objects to look at */
    PyObject *attributes; /* a frozenset: the private ones that are no caches */
    PyObject *namespace;  /* is never looked into */
    PyObject *gathered;   /* if set, a dict that gets each object met, by its address */
    rc_digest digest;     /* the last look's result */
    rc_array generators;  /* those that it met; they are held until the next look */
    rc_array queue;
    rc_table met;
    size_t items;
    bool in_tuple;
    bool failed;
} rc_looker;

/* False: an exception is set. Adapters' Python code may run, and so may other threads. */
bool rc_look(rc_looker *looker, PyObject *value);
void rc_looker_close(rc_looker *looker);

/* For look_arrays.c. */
void rc_look_at_array(rc_looker *looker, PyObject *object);
void rc_look_at_buffer(rc_looker *looker, PyObject *object, const PyTypeObject *base);

#endif
