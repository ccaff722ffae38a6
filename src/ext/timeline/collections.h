/* The containers of Python's `collections` module, which count as plain data like the built-in
 * ones. Their subclasses don't. */
#ifndef RC_EXT_TIMELINE_COLLECTIONS_H
#define RC_EXT_TIMELINE_COLLECTIONS_H

#include "ext/ext.h"

typedef enum {
    RC_ORDERED_DICT,
    RC_COUNTER,
    RC_DEFAULT_DICT,
    RC_DEQUE,
    RC_NO_COLLECTION
} rc_collection;

/* Before any other call. False, with an exception, if it fails. */
bool rc_collections_load(void);

rc_collection rc_collection_of(PyObject *object);

/* A tuple of a class that adds nothing to its items, as namedtuple() makes. */
bool rc_is_named_tuple(PyObject *object);

/* A new reference to what it has besides its items: a default_factory, a maxlen, or None. */
PyObject *rc_collection_setting(PyObject *collection);

/* Whether its setting and its items, in the order that a dict stores them, would make it again:
 * not with attributes of its own, nor after move_to_end(). */
bool rc_collection_is_ordinary(PyObject *collection);

/* An empty one. */
PyObject *rc_collection_new(rc_collection kind, PyObject *setting);

#endif
