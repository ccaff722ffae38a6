/* BatchSearch: which size to try next, given how those before it went. */
#include "ext/ext.h"

#include "guard/batch.h"

typedef struct {
    PyObject_HEAD
    rc_batch_search search;
} search_object;

static rc_batch_search *search_of(PyObject *self)
{
    return &((search_object *)self)->search;
}

static PyObject *search_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    unsigned long long maximum;
    unsigned long long multiple_of;
    rc_batch_search search;
    if (!PyArg_ParseTuple(args, "KK:BatchSearch", &maximum, &multiple_of))
        return NULL;
    rc_status status = rc_batch_begin(maximum, multiple_of, &search);
    PyObject *self = status == RC_OK ? type->tp_alloc(type, 0) : rc_ext_raise(status);
    if (self)
        *search_of(self) = search;
    return self;
}

static PyObject *search_next(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyLong_FromUnsignedLongLong(rc_batch_next(search_of(self)));
}

static PyObject *search_report(PyObject *self, PyObject *args)
{
    unsigned long long size;
    PyObject *peak;
    unsigned long long room_bytes;
    unsigned long long traffic_bytes;
    rc_reading peak_bytes;
    if (!PyArg_ParseTuple(args, "KOKK:report", &size, &peak, &room_bytes, &traffic_bytes) ||
        !rc_reading_from_python(peak, &peak_bytes))
        return NULL;
    rc_batch_report(search_of(self),
                    &(rc_batch_probe){size, peak_bytes, room_bytes, traffic_bytes});
    Py_RETURN_NONE;
}

static PyObject *search_is_flat(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyBool_FromLong(rc_batch_is_flat(search_of(self)));
}

static PyObject *search_outcome(PyObject *self, PyObject *Py_UNUSED(none))
{
    static const char *const names[] = {
        [RC_BATCH_SEARCHING] = "searching", [RC_BATCH_FOUND] = "found",
        [RC_BATCH_AT_MAXIMUM] = "maximum",  [RC_BATCH_NOTHING_FITS] = "nothing",
        [RC_BATCH_IGNORED] = "ignored",
    };
    return PyUnicode_FromString(names[rc_batch_outcome_of(search_of(self))]);
}

static PyMethodDef search_methods[] = {
    {"next", search_next, METH_NOARGS, NULL},
    {"report", search_report, METH_VARARGS, NULL},
    {"is_flat", search_is_flat, METH_NOARGS, NULL},
    {"outcome", search_outcome, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject search_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.BatchSearch",
    .tp_basicsize = sizeof(search_object),
    .tp_new = search_new,
    .tp_methods = search_methods,
};

int rc_ext_add_batch(PyObject *module)
{
    return PyModule_AddType(module, &search_type);
}
