/* The variables of calls and generators. Only this file includes CPython's internal headers. */
#include "ext/heap/frames.h"

#define Py_BUILD_CORE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#if PY_VERSION_HEX < 0x030d0000 || PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_frame.h>
#endif
#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe_structs.h>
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

#if PY_VERSION_HEX < 0x030d0000
#define SNAPSHOT_OF(frame) ((frame)->f_frame->f_locals)
#else
#define SNAPSHOT_OF(frame) NULL /* f_locals has become a view */
#endif

static PyObject *frame_snapshot(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyFrameObject *frame;
    if (!PyArg_ParseTuple(args, "O!:frame_snapshot", &PyFrame_Type, &frame))
        return NULL;
    PyObject *snapshot = SNAPSHOT_OF(frame);
    return Py_NewRef(snapshot ? snapshot : Py_None);
}

/* From 3.14 on, a slot may borrow its object from a variable, and is then not in its count. */
#if PY_VERSION_HEX >= 0x030e0000
static PyObject *borrowed_in(const _PyStackRef *slot)
{
    enum { TAG_BITS = 3, UNCOUNTED = 1 }; /* an empty slot is an uncounted NULL */
    return (slot->bits & TAG_BITS) == UNCOUNTED ? (PyObject *)(slot->bits - UNCOUNTED) : NULL;
}

static void list_borrowed(PyFrameObject *frame, PyObject **names)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    const _PyInterpreterFrame *data = frame->f_frame;
    for (int i = 0; i < code->co_nlocalsplus; i++)
        if (borrowed_in(&data->localsplus[i]))
            rc_list_add(names, Py_NewRef(PyTuple_GET_ITEM(code->co_localsplusnames, i)));
    Py_DECREF(code);
}

typedef struct {
    const _PyStackRef *next; /* no borrowed slot before this is still to be left out */
    const _PyStackRef *end;
    visitproc visit;
    void *context;
} sieve;

/* The slots are visited in their order, so this leaves out one visit for each borrowed one. */
static int visit_counted(PyObject *object, void *context)
{
    sieve *state = context;
    while (state->next < state->end && !borrowed_in(state->next))
        state->next++;
    if (state->next == state->end || borrowed_in(state->next) != object)
        return state->visit(object, state->context);
    state->next++;
    return 0;
}

int rc_generator_traverse(PyObject *object, visitproc visit, void *context)
{
    const PyGenObject *generator = (PyGenObject *)object; /* the three kinds begin alike */
    const _PyInterpreterFrame *frame = &generator->gi_iframe;
    if (!FRAME_STATE_SUSPENDED(generator->gi_frame_state))
        return Py_TYPE(object)->tp_traverse(object, visit, context);
    sieve state = {frame->localsplus, frame->stackpointer, visit, context};
    return Py_TYPE(object)->tp_traverse(object, visit_counted, &state);
}
#else
static void list_borrowed(PyFrameObject *Py_UNUSED(frame), PyObject **Py_UNUSED(names))
{
}

int rc_generator_traverse(PyObject *object, visitproc visit, void *context)
{
    return Py_TYPE(object)->tp_traverse(object, visit, context);
}
#endif

static PyObject *borrowed_locals(PyObject *Py_UNUSED(module), PyObject *frame)
{
    if (!PyFrame_Check(frame))
        return rc_ext_raise(RC_ERR_INVALID);
    PyObject *names = PyList_New(0);
    list_borrowed((PyFrameObject *)frame, &names);
    return names;
}

/* 1 if some thread is in a function with one of those names, 0 if none is, and -1 on error. */
static int any_thread_is_in(PyObject *names)
{
    PyObject *list_frames = PySys_GetObject("_current_frames");
    PyObject *frames = list_frames ? PyObject_CallNoArgs(list_frames) : PyDict_New();
    int found = frames && PyDict_Check(frames) ? 0 : -1;
    PyObject *frame;
    for (Py_ssize_t at = 0; found == 0 && PyDict_Next(frames, &at, NULL, &frame);) {
        PyCodeObject *code = PyFrame_Check(frame) ? PyFrame_GetCode((PyFrameObject *)frame) : NULL;
        found = code ? PySequence_Contains(names, code->co_name) : 0;
        Py_XDECREF(code);
    }
    Py_XDECREF(frames);
    return found;
}

/* In Python, another thread could take its turn between the look and the reading. */
static PyObject *get_unless_in(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *names;
    PyObject *getter;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O!OO:get_unless_in", &PyTuple_Type, &names, &getter, &owner))
        return NULL;
    descrgetfunc get = Py_TYPE(getter)->tp_descr_get;
    int busy = any_thread_is_in(names);
    if (busy < 0)
        return NULL;
    return busy || !get ? Py_NewRef(Py_None) : get(getter, owner, (PyObject *)Py_TYPE(owner));
}

static PyMethodDef functions[] = {
    {"get_unless_in", get_unless_in, METH_VARARGS, NULL},
    {"frame_locals", frame_locals, METH_VARARGS, NULL},
    {"frame_snapshot", frame_snapshot, METH_VARARGS, NULL},
    {"borrowed_locals", borrowed_locals, METH_O, NULL},
    {0},
};

int rc_ext_add_frames(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
