/* Looking into one object or frame without running any of its code, and without changing it. */
#include "ext/ext.h"

#if PY_VERSION_HEX < 0x030d0000
#define Py_BUILD_CORE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#include <internal/pycore_frame.h>
#define SNAPSHOT_OF(frame) ((frame)->f_frame->f_locals)
#else
#define SNAPSHOT_OF(frame) NULL /* f_locals has become a view */
#endif

#if PY_VERSION_HEX < 0x030c0000
/* Python 3.11 has no public way but f_locals, whose copy would keep the locals alive. */
static PyObject *get_local(PyFrameObject *frame, PyObject *name)
{
    const _PyInterpreterFrame *data = frame->f_frame;
    const PyCodeObject *code = data->f_code;
    for (int i = 0; i < code->co_nlocalsplus; i++) {
        if (PyUnicode_Compare(PyTuple_GET_ITEM(code->co_localsplusnames, i), name) != 0)
            continue;
        /* The top is -1 while the frame runs, and 0 once it has been cleared. */
        PyObject *value = data->stacktop == 0 ? NULL : data->localsplus[i];
        enum { IN_CELL = 0x40 | 0x80 };
        if (value && PyBytes_AS_STRING(code->co_localspluskinds)[i] & IN_CELL &&
            PyCell_Check(value))
            value = PyCell_GET(value);
        return Py_XNewRef(value);
    }
    return NULL;
}
#else
static PyObject *get_local(PyFrameObject *frame, PyObject *name)
{
    PyObject *value = PyFrame_GetVar(frame, name);
    if (!value)
        PyErr_Clear(); /* it is unbound */
    return value;
}
#endif

static PyObject *frame_locals(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyFrameObject *frame;
    PyObject *names;
    if (!PyArg_ParseTuple(args, "O!O!:frame_locals", &PyFrame_Type, &frame, &PyTuple_Type, &names))
        return NULL;
    PyObject *found = PyDict_New();
    for (Py_ssize_t i = 0; found && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *value = get_local(frame, PyTuple_GET_ITEM(names, i));
        if (PyErr_Occurred() ||
            (value && PyDict_SetItem(found, PyTuple_GET_ITEM(names, i), value) < 0))
            Py_CLEAR(found);
        Py_XDECREF(value);
    }
    return found;
}

static PyObject *frame_snapshot(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyFrameObject *frame;
    if (!PyArg_ParseTuple(args, "O!:frame_snapshot", &PyFrame_Type, &frame))
        return NULL;
    PyObject *snapshot = SNAPSHOT_OF(frame);
    return Py_NewRef(snapshot ? snapshot : Py_None);
}

static PyObject *instance_dict(PyObject *Py_UNUSED(module), PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    if (!type->tp_dictoffset && !(type->tp_flags & Py_TPFLAGS_MANAGED_DICT))
        return PyDict_New();
    if (PyType_Check(object)) { /* a built-in type keeps its dict elsewhere */
        PyObject *dict = ((PyTypeObject *)object)->tp_dict;
        return dict ? Py_NewRef(dict) : PyDict_New();
    }
    return PyObject_GenericGetDict(object, NULL);
}

static PyObject *referent(PyObject *Py_UNUSED(module), PyObject *weak)
{
#if PY_VERSION_HEX >= 0x030d0000
    PyObject *object;
    return PyWeakref_GetRef(weak, &object) == 0 ? Py_NewRef(Py_None) : object;
#else
    return Py_XNewRef(PyWeakref_GetObject(weak));
#endif
}

static PyObject *position_of(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *iterable;
    PyObject *wanted;
    if (!PyArg_ParseTuple(args, "OO:position_of", &iterable, &wanted))
        return NULL;
    PyObject *iterator = PyObject_GetIter(iterable);
    bool found = false;
    Py_ssize_t index = -1;
    while (iterator && !found) {
        PyObject *item = PyIter_Next(iterator);
        if (!item)
            break;
        found = item == wanted;
        index++;
        Py_DECREF(item);
    }
    Py_XDECREF(iterator);
    if (PyErr_Occurred())
        return NULL;
    return found ? PyLong_FromSsize_t(index) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"frame_locals", frame_locals, METH_VARARGS, NULL},
    {"frame_snapshot", frame_snapshot, METH_VARARGS, NULL},
    {"instance_dict", instance_dict, METH_O, NULL},
    {"referent", referent, METH_O, NULL},
    {"position_of", position_of, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_peek(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
