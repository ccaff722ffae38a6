/* Sizes given as text. */
#include "ext/ext.h"

#include "base/size.h"

static PyObject *bytes_or_error(const char *problem, uint64_t bytes)
{
    if (problem)
        return PyErr_Format(PyExc_ValueError, "%s", problem);
    return PyLong_FromUnsignedLongLong(bytes);
}

static PyObject *parse_size(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *text;
    uint64_t bytes = 0;
    if (!PyArg_ParseTuple(args, "s:parse_size", &text))
        return NULL;
    const char *problem = rc_size_parse(text, &bytes);
    return bytes_or_error(problem, bytes);
}

static PyObject *parse_limit(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *text;
    unsigned long long whole;
    uint64_t bytes = 0;
    if (!PyArg_ParseTuple(args, "sK:parse_limit", &text, &whole))
        return NULL;
    const char *problem = rc_size_parse_limit(text, whole ? rc_known(whole) : RC_UNKNOWN, &bytes);
    return bytes_or_error(problem, bytes);
}

static PyMethodDef functions[] = {
    {"parse_size", parse_size, METH_VARARGS, NULL},
    {"parse_limit", parse_limit, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_size(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
