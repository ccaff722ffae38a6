/* Sizes and times, from text and to it. */
#include "ext/ext.h"

#include "base/size.h"
#include "text/growth.h"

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

static PyObject *size_text(PyObject *Py_UNUSED(module), PyObject *value)
{
    rc_reading bytes;
    if (!rc_reading_from_python(value, &bytes))
        return NULL;
    return PyUnicode_FromString(rc_text_reading(bytes).text);
}

static PyObject *change_text(PyObject *Py_UNUSED(module), PyObject *value)
{
    if (value == Py_None)
        return PyUnicode_FromString(rc_text_reading(RC_UNKNOWN).text);
    int64_t bytes = PyLong_AsLongLong(value);
    return PyErr_Occurred() ? NULL : PyUnicode_FromString(rc_text_change(bytes).text);
}

static PyObject *spell(rc_phrase (*phrase)(double), PyObject *value)
{
    double number = PyFloat_AsDouble(value);
    return PyErr_Occurred() ? NULL : PyUnicode_FromString(phrase(number).text);
}

static PyObject *duration_text(PyObject *Py_UNUSED(module), PyObject *seconds)
{
    return spell(rc_text_duration, seconds);
}

static PyObject *span_text(PyObject *Py_UNUSED(module), PyObject *seconds)
{
    return spell(rc_text_span, seconds);
}

static PyObject *rate_text(PyObject *Py_UNUSED(module), PyObject *bytes_per_second)
{
    return spell(rc_text_rate, bytes_per_second);
}

static PyMethodDef functions[] = {
    {"parse_size", parse_size, METH_VARARGS, NULL},
    {"parse_limit", parse_limit, METH_VARARGS, NULL},
    {"size_text", size_text, METH_O, NULL},
    {"change_text", change_text, METH_O, NULL},
    {"duration_text", duration_text, METH_O, NULL},
    {"span_text", span_text, METH_O, NULL},
    {"rate_text", rate_text, METH_O, NULL},
    {0},
};

int rc_ext_add_units(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
