/* The parts of the extension module reclaim._core. python/reclaim/_core.pyi documents them. */
#ifndef RC_EXT_EXT_H
#define RC_EXT_EXT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/status.h"

/* PyVarObject_HEAD_INIT without its trailing comma. */
#define RC_TYPE_HEAD .ob_base = {PyObject_HEAD_INIT(NULL) 0}

/* Each adds its types and functions to the module, and returns 0, or -1 with an exception. */
int rc_ext_add_meter(PyObject *module);
int rc_ext_add_allocator(PyObject *module);
int rc_ext_add_sheet(PyObject *module);
int rc_ext_add_bindings(PyObject *module);
int rc_ext_add_release(PyObject *module);
int rc_ext_add_instances(PyObject *module);

/* Raises the exception for a status other than RC_OK, and returns NULL. */
PyObject *rc_ext_raise(rc_status status);

#endif
