/* The helpers that all parts of the extension share. */
#include "ext/ext.h"

PyObject *rc_ext_raise(rc_status status)
{
    if (status == RC_ERR_NOMEM)
        return PyErr_NoMemory();
    bool misuse = status == RC_ERR_INVALID || status == RC_ERR_LIMIT;
    PyErr_SetString(misuse ? PyExc_ValueError : PyExc_OSError, rc_status_text(status));
    return NULL;
}

void rc_ext_forgive(void)
{
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_MemoryError))
        rc_note_shortage();
    PyErr_Clear();
}

bool rc_ext_had_memory(uint64_t shortages)
{
    return rc_shortages() == shortages || PyErr_NoMemory();
}

void rc_list_add(PyObject **list, PyObject *item)
{
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *rc_ext_tracked_objects(void)
{
    PyObject *gc = PyImport_ImportModule("gc");
    PyObject *all = gc ? PyObject_CallMethod(gc, "get_objects", NULL) : NULL;
    Py_XDECREF(gc);
    if (all && !PyList_Check(all)) {
        Py_CLEAR(all);
        rc_ext_raise(RC_ERR_INVALID);
    }
    return all;
}
