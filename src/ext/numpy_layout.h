/* The beginnings of NumPy's structures, which are the same in versions 1 and 2. */
#ifndef RC_EXT_NUMPY_LAYOUT_H
#define RC_EXT_NUMPY_LAYOUT_H

#include "ext/ext.h"

typedef struct {
    PyObject_HEAD
    PyTypeObject *scalar_type;
    char kind;
} numpy_dtype;

typedef struct {
    PyObject_HEAD
    char *data;
    int dimensions;
    Py_ssize_t *lengths;
    Py_ssize_t *strides;
    PyObject *base;
    numpy_dtype *dtype;
    int flags;
} numpy_array;

enum { NUMPY_OWNS_DATA = 0x4 };

#endif
