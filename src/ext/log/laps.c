/* Laps: a log's measured columns, for rows that stay in memory. */
#include "ext/log/parts.h"

typedef struct {
    PyObject_HEAD
    rc_laps *laps;
} laps_object;

static PyObject *figure_to_python(rc_datum value)
{
    switch (value.kind) {
    case RC_DATUM_FLAG:
        return PyBool_FromLong(value.flag);
    case RC_DATUM_INTEGER:
        return PyLong_FromLongLong(value.integer);
    case RC_DATUM_REAL:
        return PyFloat_FromDouble(value.real);
    default:
        Py_RETURN_NONE;
    }
}

PyObject *rc_lap_to_python(const rc_lap *lap)
{
    PyObject *columns = PyDict_New();
    for (size_t i = 0; columns && i < lap->count; i++) {
        PyObject *value = figure_to_python(lap->entries[i].value);
        if (!value || PyDict_SetItemString(columns, lap->entries[i].name, value) < 0)
            Py_CLEAR(columns);
        Py_XDECREF(value);
    }
    const rc_idleness *idle = &lap->idleness;
    if (!lap->count || !idle->found)
        return Py_BuildValue("(NO)", columns, Py_None);
    return Py_BuildValue("(N(idd))", columns, idle->ordinal, idle->busy_percent, idle->cpu_percent);
}

static PyObject *laps_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    if (!PyArg_ParseTuple(args, ":Laps"))
        return NULL;
    laps_object *self = (laps_object *)type->tp_alloc(type, 0);
    if (self && rc_laps_start(&self->laps) != RC_OK) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void laps_dealloc(PyObject *self)
{
    rc_laps_stop(((laps_object *)self)->laps);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *laps_take(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_lap lap;
    rc_status status = rc_laps_take(((laps_object *)self)->laps, &lap);
    return status == RC_OK ? rc_lap_to_python(&lap) : rc_ext_raise(status);
}

static PyMethodDef laps_methods[] = {
    {"take", laps_take, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject laps_type = {
    RC_TYPE_HEAD,       .tp_name = "reclaim._core.Laps", .tp_basicsize = sizeof(laps_object),
    .tp_new = laps_new, .tp_dealloc = laps_dealloc,      .tp_methods = laps_methods,
};

static PyObject *is_measured_column(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(args, "s#:is_measured_column", &name, &length))
        return NULL;
    return PyBool_FromLong(!memchr(name, '\0', (size_t)length) && rc_lap_owns(name));
}

static PyObject *check_names(PyObject *Py_UNUSED(module), PyObject *values)
{
    rc_row row;
    rc_problem problem;
    if (rc_row_from_python(values, &row) &&
        rc_lap_check_names(row.entries, row.count, &problem) != RC_OK)
        PyErr_Format(PyExc_ValueError, "%s", problem.text);
    rc_row_free(&row);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *is_starved(PyObject *Py_UNUSED(module), PyObject *args)
{
    double seconds;
    double cpu_percent;
    double busy_percent;
    if (!PyArg_ParseTuple(args, "ddd:is_starved", &seconds, &cpu_percent, &busy_percent))
        return NULL;
    return PyBool_FromLong(rc_idle_is_starved(seconds, cpu_percent, busy_percent));
}

static PyMethodDef functions[] = {
    {"is_measured_column", is_measured_column, METH_VARARGS, NULL},
    {"check_names", check_names, METH_O, NULL},
    {"is_starved", is_starved, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_log_laps(PyObject *module)
{
    return PyModule_AddType(module, &laps_type) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
