/* The parts of the extension module reclaim._core. python/reclaim/_core.pyi documents them. */
#ifndef RC_EXT_EXT_H
#define RC_EXT_EXT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#ifdef Py_GIL_DISABLED
#error "reclaim needs the global interpreter lock, which free-threaded Python doesn't have"
#endif

#include "base/buffer.h"

/* PyVarObject_HEAD_INIT without its trailing comma. */
#define RC_TYPE_HEAD .ob_base = {PyObject_HEAD_INIT(NULL) 0}

/* Each adds its types and functions to the module, and returns 0, or -1 with an exception. */
int rc_ext_add_meter(PyObject *module);
int rc_ext_add_allocator(PyObject *module);
int rc_ext_add_sheet(PyObject *module);
int rc_ext_add_bindings(PyObject *module);
int rc_ext_add_release(PyObject *module);
int rc_ext_add_instances(PyObject *module);
int rc_ext_add_heap(PyObject *module);
int rc_ext_add_peek(PyObject *module);
int rc_ext_add_frames(PyObject *module);
int rc_ext_add_units(PyObject *module);
int rc_ext_add_guard(PyObject *module);
int rc_ext_add_process(PyObject *module);
int rc_ext_add_gate(PyObject *module);
int rc_ext_add_batch(PyObject *module);
int rc_ext_add_timeline(PyObject *module);
int rc_ext_add_store(PyObject *module);
int rc_ext_add_log(PyObject *module);
int rc_ext_add_leaks(PyObject *module);
int rc_ext_add_track(PyObject *module);
int rc_ext_add_foreign(PyObject *module);
int rc_ext_add_files(PyObject *module);
int rc_ext_add_mended(PyObject *module);

/* Raises the exception for a status other than RC_OK, and returns NULL. */
PyObject *rc_ext_raise(rc_status status);

/* Clears any exception. A MemoryError counts among rc_shortages(). */
void rc_ext_forgive(void);

/* False, with a MemoryError, if there have been more than `shortages`. */
bool rc_ext_had_memory(uint64_t shortages);

/* An int, or None for unknown. */
PyObject *rc_reading_to_python(rc_reading reading);
bool rc_reading_from_python(PyObject *value, rc_reading *out);

/* The str of UTF-8 text that was written with `status`, or NULL. It frees the buffer. */
PyObject *rc_ext_take_text(rc_status status, rc_buffer *text);

/* Appends `item`, which it takes over. If either is NULL or that fails, *list is dropped. */
void rc_list_add(PyObject **list, PyObject *item);

/* gc.get_objects(). Drop it before any Python code runs: it holds other threads' unfinished
 * tuples, which they then fail to resize. */
PyObject *rc_ext_tracked_objects(void);

#endif
