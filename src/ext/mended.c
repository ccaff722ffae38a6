/* Methods that clean up whenever they raise.
 *
 * Python can't do this for itself: it takes a Ctrl-C on entering a function, before any `try`. */
#include "ext/ext.h"

/* It allocates nothing, so it works when memory is gone. */
static PyObject *call(PyObject *pair, PyObject *const *args, Py_ssize_t count)
{
    PyObject *mend = PyTuple_GET_ITEM(pair, 0);
    PyObject *result = PyObject_Vectorcall(PyTuple_GET_ITEM(pair, 1), args, (size_t)count, NULL);
    if (result || count == 0)
        return result;
    PyObject *type;
    PyObject *error;
    PyObject *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallOneArg(mend, args[0]));
    PyErr_Restore(type, error, traceback); /* in place of any that `mend` raised */
    return NULL;
}

static PyObject *mended(PyObject *Py_UNUSED(module), PyObject *args)
{
    static PyMethodDef definition = {"mended", (PyCFunction)(void (*)(void))call, METH_FASTCALL,
                                     NULL};
    PyObject *mend;
    PyObject *method;
    if (!PyArg_ParseTuple(args, "OO:mended", &mend, &method))
        return NULL;
    PyObject *function = PyCFunction_New(&definition, args);
    PyObject *result = function ? PyInstanceMethod_New(function) : NULL;
    Py_XDECREF(function);
    return result;
}

static PyMethodDef functions[] = {
    {"mended", mended, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_mended(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
