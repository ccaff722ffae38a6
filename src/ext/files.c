/* Files, where Python's own calls promise less than the core's. */
#include "ext/ext.h"

#include "os/files.h"

#include <errno.h>

static PyObject *replace_file(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *path;
    const char *bytes;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O&y#:replace_file", PyUnicode_FSConverter, &path, &bytes, &count))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    rc_status status = rc_os_path_replace(PyBytes_AS_STRING(path), bytes, (size_t)count);
    PyEval_RestoreThread(thread);
    errno = rc_os_file_error();
    PyObject *result =
        status == RC_OK
            ? Py_NewRef(Py_None)
            : PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, PyTuple_GET_ITEM(args, 0));
    Py_DECREF(path);
    return result;
}

static PyMethodDef functions[] = {
    {"replace_file", replace_file, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_files(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
