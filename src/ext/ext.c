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

PyObject *rc_reading_to_python(rc_reading reading)
{
    return reading.valid ? PyLong_FromUnsignedLongLong(reading.value) : Py_NewRef(Py_None);
}

bool rc_reading_from_python(PyObject *value, rc_reading *out)
{
    *out = value == Py_None ? RC_UNKNOWN : rc_known(PyLong_AsUnsignedLongLong(value));
    return !PyErr_Occurred();
}

PyObject *rc_ext_take_text(rc_status status, rc_buffer *text)
{
    status = status == RC_OK ? rc_buffer_status(text) : status;
    PyObject *result =
        status == RC_OK ? PyUnicode_FromString(rc_buffer_text(text)) : rc_ext_raise(status);
    rc_buffer_free(text);
    return result;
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
