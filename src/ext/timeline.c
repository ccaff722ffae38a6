/* Timeline: the record of a namespace, for rollback. */
#include "ext/timeline/cell_chart.h"
#include "ext/timeline/record.h"

typedef struct {
    PyObject_HEAD
    rc_record record;
    bool busy; /* an adapter's code lets other threads, and signal handlers, run */
} timeline_object;

static PyObject *timeline_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    if (!rc_collections_load() || !rc_links_open())
        return NULL;
    PyObject *self = PyType_GenericNew(type, args, keywords);
    if (!self)
        rc_links_close();
    return self;
}

static int timeline_traverse(PyObject *self, visitproc visit, void *arg)
{
    return rc_record_traverse(&((timeline_object *)self)->record, visit, arg);
}

static void timeline_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    rc_record_free(&((timeline_object *)self)->record);
    rc_links_close();
    Py_TYPE(self)->tp_free(self);
}

typedef struct {
    rc_recording call;
    timeline_object *timeline;
    bool collecting;
} session;

/* The collector is off meanwhile: a finalizer could change a container that is being read. */
static bool enter(session *out, PyObject *self, PyObject *view)
{
    timeline_object *timeline = (timeline_object *)self;
    *out = (session){.call.record = &timeline->record, .timeline = timeline};
    rc_looker *looker = &out->call.looker;
    if (!PyArg_ParseTuple(view, "O!O!O!O!OO", &PyDict_Type, &looker->namespace, &PyDict_Type,
                          &out->call.hidden, &PyTuple_Type, &looker->sorts.given, &PyFrozenSet_Type,
                          &looker->attributes, &looker->describe, &out->call.read_state) ||
        !rc_sorts_check(looker->sorts.given))
        return false;
    if (timeline->busy) {
        PyErr_SetString(PyExc_RuntimeError, "the record of cells is in use");
        return false;
    }
    timeline->busy = true;
    out->collecting = PyGC_Disable();
    return true;
}

static PyObject *leave(session *open, PyObject *result)
{
    rc_looker_close(&open->call.looker);
    if (open->collecting)
        PyGC_Enable();
    open->timeline->busy = false;
    return result;
}

static PyObject *timeline_add(PyObject *self, PyObject *args)
{
    PyObject *view;
    PyObject *words;
    unsigned long long budget;
    session open;
    if (!PyArg_ParseTuple(args, "O!O!K:add", &PyTuple_Type, &view, &PyList_Type, &words, &budget) ||
        !enter(&open, self, view))
        return NULL;
    bool ok = rc_record_add(&open.call, words, budget);
    return leave(&open, ok ? PyLong_FromUnsignedLong(open.call.record->moment) : NULL);
}

static PyObject *timeline_confirm(PyObject *self, PyObject *args)
{
    PyObject *view;
    PyObject *words;
    session open;
    if (!PyArg_ParseTuple(args, "O!O!:confirm", &PyTuple_Type, &view, &PyList_Type, &words) ||
        !enter(&open, self, view))
        return NULL;
    return leave(&open, rc_record_confirm(&open.call, words) ? Py_NewRef(Py_None) : NULL);
}

static PyObject *timeline_recall(PyObject *self, PyObject *args)
{
    PyObject *view;
    unsigned moment;
    PyObject *maybe_assigned;
    PyObject *assigned;
    session open;
    if (!PyArg_ParseTuple(args, "O!IO!O!:recall", &PyTuple_Type, &view, &moment, &PySet_Type,
                          &maybe_assigned, &PySet_Type, &assigned) ||
        !enter(&open, self, view))
        return NULL;
    PyObject *no_words = PyList_New(0);
    bool ok = no_words && rc_record_add(&open.call, no_words, UINT64_MAX);
    Py_XDECREF(no_words);
    return leave(&open, ok ? rc_record_recall(&open.call, moment, maybe_assigned, assigned) : NULL);
}

static PyObject *timeline_add_state(PyObject *self, PyObject *args)
{
    PyObject *bytes;
    unsigned number = RC_NO_STATE;
    if (!PyArg_ParseTuple(args, "S|I:add_state", &bytes, &number) ||
        !rc_record_add_state(&((timeline_object *)self)->record, Py_NewRef(bytes), number, &number))
        return NULL;
    return PyLong_FromUnsignedLong(number);
}

static PyObject *timeline_state(PyObject *self, PyObject *args)
{
    unsigned number;
    if (!PyArg_ParseTuple(args, "I:state", &number))
        return NULL;
    rc_buffer state = {0};
    rc_status status = rc_states_get(&((timeline_object *)self)->record.states, number, &state);
    PyObject *bytes = status == RC_OK ? PyBytes_FromStringAndSize(rc_buffer_text(&state),
                                                                  (Py_ssize_t)state.length)
                                      : rc_ext_raise(status);
    rc_buffer_free(&state);
    return bytes;
}

static PyMethodDef timeline_methods[] = {
    {"add", timeline_add, METH_VARARGS, NULL},
    {"confirm", timeline_confirm, METH_VARARGS, NULL},
    {"recall", timeline_recall, METH_VARARGS, NULL},
    {"add_state", timeline_add_state, METH_VARARGS, NULL},
    {"state", timeline_state, METH_VARARGS, NULL},
    {0},
};

static PyTypeObject timeline_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Timeline",
    .tp_basicsize = sizeof(timeline_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = timeline_traverse,
    .tp_new = timeline_new,
    .tp_dealloc = timeline_dealloc,
    .tp_methods = timeline_methods,
};

int rc_ext_add_timeline(PyObject *module)
{
    return PyModule_AddType(module, &timeline_type) < 0 ? -1 : rc_ext_add_cell_chart(module);
}
