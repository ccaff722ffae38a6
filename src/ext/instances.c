/* Finding instances of a class. isinstance() would ask each object for its __class__, which wakes
 * lazy proxies. */
#include "ext/ext.h"

static PyObject *instances(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyTypeObject *type;
    if (!PyArg_ParseTuple(args, "O!:instances", &PyType_Type, &type))
        return NULL;
    PyObject *found = PyList_New(0);
    PyObject *all = found ? rc_ext_tracked_objects() : NULL;
    if (!all)
        Py_CLEAR(found);
    for (Py_ssize_t i = 0; found && i < PyList_GET_SIZE(all); i++)
        if (PyObject_TypeCheck(PyList_GET_ITEM(all, i), type))
            rc_list_add(&found, Py_NewRef(PyList_GET_ITEM(all, i)));
    Py_XDECREF(all);
    return found;
}

static PyObject *instances_among(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *dict;
    PyTypeObject *type;
    if (!PyArg_ParseTuple(args, "O!O!:instances_among", &PyDict_Type, &dict, &PyType_Type, &type))
        return NULL;
    PyObject *found = PyDict_New();
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t at = 0; found && PyDict_Next(dict, &at, &key, &value);)
        if (PyObject_TypeCheck(value, type) && PyUnicode_CheckExact(key) &&
            PyDict_SetItem(found, key, value) < 0)
            Py_CLEAR(found);
    return found;
}

static PyMethodDef functions[] = {
    {"instances", instances, METH_VARARGS, NULL},
    {"instances_among", instances_among, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_instances(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
