/* The steps of giving memory back that Python can't take, or not safely. */
#include "ext/ext.h"

#include "os/os.h"

static PyObject *trim_heap(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_os_trim_heap();
    Py_RETURN_NONE;
}

/* MKL keeps its work buffers, some MiB for each thread. It frees only those that are not in use. */
static PyObject *free_mkl_buffers(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s:free_mkl_buffers", &name))
        return NULL;
    void *library = rc_os_library_find(name);
    rc_os_function call = library ? rc_os_library_symbol(library, "mkl_serv_free_buffers") : NULL;
    if (call)
        call();
    Py_RETURN_NONE;
}

static bool is_function_frame(PyFrameObject *frame)
{
    PyCodeObject *code = PyFrame_GetCode(frame);
    bool function = code->co_flags & CO_OPTIMIZED;
    Py_DECREF(code);
    return function;
}

static PyObject *clear_finished_frame(PyObject *Py_UNUSED(module), PyObject *object)
{
    if (!PyFrame_Check(object))
        return rc_ext_raise(RC_ERR_INVALID);
    PyFrameObject *frame = (PyFrameObject *)object;
    /* clear() would close a suspended generator, and a module's "locals" are its globals. */
    PyObject *generator = PyFrame_GetGenerator(frame);
    bool in_generator = generator && generator != Py_None; /* 3.14 gives None for NULL */
    Py_XDECREF(generator);
    if (in_generator || !is_function_frame(frame))
        Py_RETURN_NONE;
    PyObject *cleared = PyObject_CallMethod(object, "clear", NULL);
    if (!cleared && PyErr_ExceptionMatches(PyExc_RuntimeError)) { /* it is still running */
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    /* Before 3.13, a frame whose f_locals was ever read keeps that copy of them. */
    PyObject *locals = cleared ? PyFrame_GetLocals(frame) : NULL;
    Py_XDECREF(cleared);
    if (!locals)
        return NULL;
    if (PyDict_CheckExact(locals))
        PyDict_Clear(locals);
    Py_DECREF(locals);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"trim_heap", trim_heap, METH_NOARGS, NULL},
    {"free_mkl_buffers", free_mkl_buffers, METH_VARARGS, NULL},
    {"clear_finished_frame", clear_finished_frame, METH_O, NULL},
    {0},
};

int rc_ext_add_release(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
