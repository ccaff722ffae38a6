/* How the record treats each type of object. */
#ifndef RC_EXT_TIMELINE_SORTS_H
#define RC_EXT_TIMELINE_SORTS_H

#include "ext/timeline/collections.h"

typedef enum {
    /* Python gives the types of these; see reclaim/frameworks/values.py. */
    RC_SORT_CONSTANT,  /* small and immutable, so a copy may simply hold it */
    RC_SORT_GENERATOR, /* of random numbers: its state is recorded apart, to be put back */
    RC_SORT_ARRAY,
    RC_SORT_TENSOR,
    RC_SORT_DESCRIBED, /* like a tensor, it is known by what an adapter says of it */
    RC_SORT_OPAQUE,    /* known by its identity alone */

    RC_SORT_SEQUENCE,
    RC_SORT_DICT,
    RC_SORT_SET,
    RC_SORT_BUFFER,
    RC_SORT_TRAVERSED, /* it holds what the collector sees: a deque, a generator */
    RC_SORT_ITERATOR,  /* and has its position in its own bytes */
    RC_SORT_CLASS,
    RC_SORT_OWN_INSTANCE,    /* of a class from the notebook */
    RC_SORT_LIBRARY_INSTANCE /* whose private attributes are mostly caches */
} rc_sort_name;

typedef struct {
    PyTypeObject *type;
    PyTypeObject *base; /* the one that decided its sort */
    rc_sort_name name;
} rc_sort;

enum { RC_SORTS_CACHED = 128 };

/* It holds no reference to the types that it has seen, so it serves for one call only. */
typedef struct {
    PyObject *given; /* a tuple of (type, rc_sort_name) pairs */
    rc_sort cache[RC_SORTS_CACHED];
} rc_sorts;

/* False, with an exception, unless `given` has that form. */
bool rc_sorts_check(PyObject *given);
void rc_sorts_classify(const rc_sorts *sorts, PyTypeObject *type, rc_sort *out);

static inline rc_sort rc_sort_of(rc_sorts *sorts, PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    rc_sort *sort = &sorts->cache[((uintptr_t)type >> 4) % RC_SORTS_CACHED];
    if (sort->type != type)
        rc_sorts_classify(sorts, type, sort);
    return *sort;
}

/* Whether a constant can be held or hashed: a time may have a zone that the user wrote. */
bool rc_constant_is_plain(PyObject *constant);

bool rc_type_is_the_notebooks(PyTypeObject *type);

static inline bool rc_type_has_dict(const PyTypeObject *type)
{
    return type->tp_dictoffset || type->tp_flags & Py_TPFLAGS_MANAGED_DICT;
}

/* Whether it is its value and nothing more, so that an equal one would do as well. */
static inline bool rc_is_atom(PyObject *object)
{
    return PyLong_CheckExact(object) || PyFloat_CheckExact(object) ||
           PyUnicode_CheckExact(object) || PyBytes_CheckExact(object) || object == Py_None ||
           PyBool_Check(object);
}

static inline bool rc_is_plain_container(PyObject *object)
{
    return PyList_CheckExact(object) || PyDict_CheckExact(object) || PyTuple_CheckExact(object) ||
           PyAnySet_CheckExact(object) || PyByteArray_CheckExact(object) ||
           rc_collection_of(object) != RC_NO_COLLECTION || rc_is_named_tuple(object);
}

#endif
