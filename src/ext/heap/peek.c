/* Looking into one object without running any of its code, and without changing it. */
#include "ext/ext.h"

static PyObject *instance_dict(PyObject *Py_UNUSED(module), PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    if (!type->tp_dictoffset && !(type->tp_flags & Py_TPFLAGS_MANAGED_DICT))
        return PyDict_New();
    if (PyType_Check(object)) { /* a built-in type keeps its dict elsewhere */
        PyObject *dict = ((PyTypeObject *)object)->tp_dict;
        return dict ? Py_NewRef(dict) : PyDict_New();
    }
    return PyObject_GenericGetDict(object, NULL);
}

static PyObject *referent(PyObject *Py_UNUSED(module), PyObject *weak)
{
#if PY_VERSION_HEX >= 0x030d0000
    PyObject *object;
    return PyWeakref_GetRef(weak, &object) == 0 ? Py_NewRef(Py_None) : object;
#else
    return Py_XNewRef(PyWeakref_GetObject(weak));
#endif
}

static PyObject *has_lazy_annotations(PyObject *Py_UNUSED(module), PyObject *object)
{
    if (!PyFunction_Check(object))
        return rc_ext_raise(RC_ERR_INVALID);
#if PY_VERSION_HEX >= 0x030e0000
    const PyFunctionObject *function = (PyFunctionObject *)object;
    return PyBool_FromLong(!function->func_annotations && function->func_annotate);
#else
    Py_RETURN_FALSE;
#endif
}

static PyObject *position_of(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *iterable;
    PyObject *wanted;
    if (!PyArg_ParseTuple(args, "OO:position_of", &iterable, &wanted))
        return NULL;
    PyObject *iterator = PyObject_GetIter(iterable);
    bool found = false;
    Py_ssize_t index = -1;
    while (iterator && !found) {
        PyObject *item = PyIter_Next(iterator);
        if (!item)
            break;
        found = item == wanted;
        index++;
        Py_DECREF(item);
    }
    Py_XDECREF(iterator);
    if (PyErr_Occurred())
        return NULL;
    return found ? PyLong_FromSsize_t(index) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"instance_dict", instance_dict, METH_O, NULL},
    {"referent", referent, METH_O, NULL},
    {"has_lazy_annotations", has_lazy_annotations, METH_O, NULL},
    {"position_of", position_of, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_peek(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
