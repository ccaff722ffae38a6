/* Processes, where Python's own calls differ from system to system. */
#include "ext/ext.h"

#include "os/group.h"
#include "os/processes.h"

static PyObject *lead_group(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_os_group_lead();
    Py_RETURN_NONE;
}

static PyObject *end_group(PyObject *Py_UNUSED(module), PyObject *args)
{
    long long leader;
    if (!PyArg_ParseTuple(args, "L:end_group", &leader))
        return NULL;
    rc_os_group_end(leader);
    Py_RETURN_NONE;
}

static PyObject *process_arguments(PyObject *Py_UNUSED(module), PyObject *args)
{
    long long pid;
    if (!PyArg_ParseTuple(args, "L:process_arguments", &pid))
        return NULL;
    rc_buffer words = {0};
    rc_status status = rc_os_process_arguments(pid, &words);
    PyObject *text = status == RC_OK ? PyUnicode_DecodeUTF8(rc_buffer_text(&words),
                                                            (Py_ssize_t)words.length, "replace")
                                     : rc_ext_raise(status);
    rc_buffer_free(&words);
    return text;
}

static PyMethodDef functions[] = {
    {"lead_group", lead_group, METH_NOARGS, NULL},
    {"end_group", end_group, METH_VARARGS, NULL},
    {"process_arguments", process_arguments, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_process(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
