/* How a framework's adapter feeds the GPU meter. */
#include "ext/records.h"

#include "gpu/allocator.h"
#include "gpu/torch_hook.h"

static PyObject *hook_torch(PyObject *Py_UNUSED(module), PyObject *from_the_first)
{
    return PyBool_FromLong(rc_torch_hook_install(from_the_first == Py_True) == RC_OK);
}

static PyObject *unhook_torch(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_torch_hook_remove();
    Py_RETURN_NONE;
}

static bool parse_counters(PyObject *figures, rc_allocator_counters *out)
{
    unsigned long long bytes[4];
    PyObject *traffic;
    if (!PyArg_Parse(figures, "(KKKKO)", &bytes[0], &bytes[1], &bytes[2], &bytes[3], &traffic))
        return false;
    *out = (rc_allocator_counters){bytes[0], bytes[1], bytes[2], bytes[3], RC_UNKNOWN};
    return rc_reading_from_python(traffic, &out->traffic_bytes);
}

static PyObject *report_counters(PyObject *Py_UNUSED(module), PyObject *args)
{
    int ordinal;
    PyObject *read;
    if (!PyArg_ParseTuple(args, "iO:report_counters", &ordinal, &read))
        return NULL;
    rc_allocator_ticket ticket = rc_allocator_take_ticket(ordinal);
    PyObject *figures = PyObject_CallFunction(read, "i", ordinal);
    rc_allocator_counters counters;
    bool parsed = figures && parse_counters(figures, &counters);
    Py_XDECREF(figures);
    if (!parsed)
        return NULL;
    if (rc_allocator_report(ordinal, ticket, &counters) != RC_OK)
        return PyErr_Format(PyExc_ValueError, "GPU %d is past the limit of %d devices", ordinal,
                            RC_MAX_GPUS);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"hook_torch", hook_torch, METH_O, NULL},
    {"unhook_torch", unhook_torch, METH_NOARGS, NULL},
    {"report_counters", report_counters, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_allocator(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
