/* How a framework's adapter feeds the GPU meter. */
#include "ext/ext.h"

#include "gpu/allocator.h"
#include "gpu/driver.h"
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
    rc_reading live = RC_UNKNOWN;
    rc_reading *fields[] = {&live,
                            &out->held_bytes,
                            &out->peak_live_bytes,
                            &out->peak_held_bytes,
                            &out->traffic_bytes,
                            &out->allocations};
    Py_ssize_t count = PyTuple_Check(figures) ? PyTuple_GET_SIZE(figures) : 0;
    for (Py_ssize_t i = 0; i < count && (size_t)i < RC_COUNT(fields); i++)
        if (!rc_reading_from_python(PyTuple_GET_ITEM(figures, i), fields[i]))
            return false;
    if (!live.valid || (size_t)count > RC_COUNT(fields)) {
        PyErr_SetString(PyExc_TypeError,
                        "the counters must be a tuple of the live bytes and at most five more");
        return false;
    }
    out->live_bytes = live.value;
    return true;
}

static PyObject *finish(int ordinal, rc_status status)
{
    if (status != RC_OK)
        return PyErr_Format(PyExc_ValueError, "GPU %d is past the limit of %d devices", ordinal,
                            RC_MAX_GPUS);
    Py_RETURN_NONE;
}

static PyObject *report_counters(PyObject *Py_UNUSED(module), PyObject *args)
{
    int ordinal;
    PyObject *read;
    const char *name = "torch";
    int lifetime_peaks = 0;
    if (!PyArg_ParseTuple(args, "iO|sp:report_counters", &ordinal, &read, &name, &lifetime_peaks))
        return NULL;
    int source;
    if (rc_allocator_source(name, &source) != RC_OK)
        return PyErr_Format(PyExc_ValueError,
                            "'%s' can't be a source: there may be %d, with names of 1 to %d bytes",
                            name, RC_MAX_SOURCES, RC_SOURCE_NAME_BYTES - 1);
    rc_allocator_ticket ticket = rc_allocator_take_ticket(ordinal);
    PyObject *figures = PyObject_CallFunction(read, "i", ordinal);
    rc_allocator_counters counters = {.lifetime_peaks = lifetime_peaks};
    bool parsed = figures && parse_counters(figures, &counters);
    Py_XDECREF(figures);
    if (!parsed)
        return NULL;
    return finish(ordinal, rc_allocator_report(source, ordinal, ticket, &counters));
}

static PyObject *declare_gpu(PyObject *Py_UNUSED(module), PyObject *args)
{
    int ordinal;
    const char *name;
    PyObject *capacity;
    int shares_ram;
    rc_card card = {.maker = RC_MAKER_OTHER};
    if (!PyArg_ParseTuple(args, "isOp:declare_gpu", &ordinal, &name, &capacity, &shares_ram) ||
        !rc_reading_from_python(capacity, &card.capacity_bytes))
        return NULL;
    (void)snprintf(card.name, sizeof card.name, "%s", name);
    card.shares_ram = shares_ram;
    return finish(ordinal, rc_driver_declare(ordinal, &card));
}

static PyMethodDef functions[] = {
    {"hook_torch", hook_torch, METH_O, NULL},
    {"unhook_torch", unhook_torch, METH_NOARGS, NULL},
    {"report_counters", report_counters, METH_VARARGS, NULL},
    {"declare_gpu", declare_gpu, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_allocator(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
