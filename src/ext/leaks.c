/* Rounds: calls a function in rounds, and reads the gauges in between. */
#include "ext/ext.h"

#include "leak/rounds.h"
#include "os/os.h"
#include "os/use.h"

/* A leak is left to take this share of the free memory, and the last rounds add to that. */
#define ROOM_DIVISOR 4

typedef struct {
    PyObject_HEAD
    rc_rounds rounds;
    rc_gauges gauges; /* as last read */
    uint64_t calls;   /* since then */
    uint64_t cost_ns;
} rounds_object;

static rc_rounds *rounds_of(PyObject *self)
{
    return &((rounds_object *)self)->rounds;
}

static PyObject *rounds_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    unsigned long long calls;
    double seconds;
    PyObject *free_bytes[2];
    rc_reading host;
    rc_reading gpu;
    if (!PyArg_ParseTuple(args, "KdOO:Rounds", &calls, &seconds, &free_bytes[0], &free_bytes[1]) ||
        !rc_reading_from_python(free_bytes[0], &host) ||
        !rc_reading_from_python(free_bytes[1], &gpu))
        return NULL;
    PyObject *self = type->tp_alloc(type, 0);
    if (self)
        rounds_of(self)->budget = (rc_leak_budget){
            .calls = calls,
            .cost_ns = seconds >= 0 && seconds < 1e9 ? (uint64_t)(seconds * 1e9) : UINT64_MAX,
            .host_bytes = host.valid ? host.value / ROOM_DIVISOR : UINT64_MAX,
            .gpu_bytes = gpu.valid ? gpu.value / ROOM_DIVISOR : UINT64_MAX,
        };
    return self;
}

static PyObject *rounds_repeat(PyObject *self, PyObject *function)
{
    rounds_object *object = (rounds_object *)self;
    uint64_t start_ns = rc_os_now_ns();
    uint64_t cpu_ns = rc_os_cpu_ns();
    for (uint64_t left = rc_rounds_next_calls(&object->rounds); left > 0; left--) {
        object->calls++;
        PyObject *result = PyObject_CallNoArgs(function);
        Py_XDECREF(result);
        if (!result || PyErr_CheckSignals() < 0)
            return NULL;
    }
    object->cost_ns += rc_rounds_cost_ns(rc_os_now_ns() - start_ns, rc_os_cpu_ns() - cpu_ns);
    Py_RETURN_NONE;
}

static PyObject *rounds_read(PyObject *self, PyObject *args)
{
    rounds_object *object = (rounds_object *)self;
    unsigned long long objects;
    unsigned long long gpu_bytes;
    if (!PyArg_ParseTuple(args, "KK:read", &objects, &gpu_bytes))
        return NULL;
    rc_os_use use;
    rc_os_trim_heap();
    rc_os_read_use(&use);
    rc_gauges now = {{
        [RC_GAUGE_GPU] = rc_known(gpu_bytes),
        [RC_GAUGE_OBJECTS] = rc_known(objects),
        [RC_GAUGE_HEAP] = use.heap_bytes,
        [RC_GAUGE_RESIDENT] = use.anonymous_bytes,
        [RC_GAUGE_MAPPED] = use.mapped_bytes,
    }};
    if (object->calls)
        rc_rounds_add(&object->rounds, object->calls, object->cost_ns, &object->gauges, &now);
    object->gauges = now;
    object->calls = object->cost_ns = 0;
    Py_RETURN_NONE;
}

static PyObject *rounds_is_open(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyBool_FromLong(rc_rounds_next_calls(rounds_of(self)) > 0);
}

static PyObject *rounds_is_closing(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyBool_FromLong(rc_rounds_is_closing(rounds_of(self)));
}

static PyObject *rounds_calls(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyLong_FromUnsignedLongLong(rounds_of(self)->calls + ((rounds_object *)self)->calls);
}

static PyObject *rounds_leaks(PyObject *self, PyObject *Py_UNUSED(none))
{
    PyObject *rates = PyList_New(0);
    for (rc_gauge gauge = 0; gauge < RC_GAUGE_COUNT; gauge++)
        rc_list_add(&rates, PyFloat_FromDouble(rc_rounds_leak(rounds_of(self), gauge)));
    return rates;
}

static PyObject *rounds_describe(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_buffer text = {0};
    rc_rounds_describe(rounds_of(self), &text);
    return rc_ext_take_text(RC_OK, &text);
}

static PyMethodDef rounds_methods[] = {
    {"repeat", rounds_repeat, METH_O, NULL},
    {"read", rounds_read, METH_VARARGS, NULL},
    {"is_open", rounds_is_open, METH_NOARGS, NULL},
    {"is_closing", rounds_is_closing, METH_NOARGS, NULL},
    {"calls", rounds_calls, METH_NOARGS, NULL},
    {"leaks", rounds_leaks, METH_NOARGS, NULL},
    {"describe", rounds_describe, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject rounds_type = {
    RC_TYPE_HEAD,         .tp_name = "reclaim._core.Rounds", .tp_basicsize = sizeof(rounds_object),
    .tp_new = rounds_new, .tp_methods = rounds_methods,
};

static PyObject *gain_text(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long bytes;
    if (!PyArg_ParseTuple(args, "K:gain_text", &bytes))
        return NULL;
    rc_buffer text = {0};
    rc_leak_add_bytes(&text, bytes);
    return rc_ext_take_text(RC_OK, &text);
}

static PyMethodDef functions[] = {
    {"gain_text", gain_text, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_leaks(PyObject *module)
{
    if (PyModule_AddType(module, &rounds_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
