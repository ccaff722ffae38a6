/* What pickling a namespace needs, and Python is too slow for or can't do in one step. */
#include "ext/store/pickling.h"

/* Bytes that are large, or that something else may be a view of. */
static bool is_buffer(PyObject *object)
{
    if (PyByteArray_CheckExact(object) && ((PyByteArrayObject *)object)->ob_exports > 0)
        return PyByteArray_GET_SIZE(object) > 0;
    bool is_bytes = PyBytes_CheckExact(object) || PyByteArray_CheckExact(object);
    return is_bytes && (uint64_t)Py_SIZE(object) >= RC_MIB;
}

/* It is called for every number in every list, so `known` is a short tuple, and not a dict. */
static PyObject *identify(PyObject *args, PyObject *object)
{
    PyObject *known = PyTuple_GET_ITEM(args, 0);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(known); i++)
        if (PyTuple_GET_ITEM(known, i) == object)
            return PyLong_FromSsize_t(-1 - i);
    if (is_buffer(object))
        return PyObject_CallOneArg(PyTuple_GET_ITEM(args, 1), object);
    Py_RETURN_NONE;
}

static PyObject *persistent_id(PyObject *Py_UNUSED(module), PyObject *args)
{
    static PyMethodDef method = {"identify", identify, METH_O, NULL};
    PyObject *known;
    PyObject *add_buffer;
    if (!PyArg_ParseTuple(args, "O!O:persistent_id", &PyTuple_Type, &known, &add_buffer))
        return NULL;
    return PyCFunction_New(&method, args);
}

/* No public call fills a dict without allocating, so the two exchange their tables. */
static void move_items(PyDictObject *target, PyDictObject *source)
{
    if (target->ma_values || source->ma_values) /* an instance's, whose keys are its class's */
        return;
    PyDictObject former = *target;
    target->ma_keys = source->ma_keys;
    target->ma_used = source->ma_used;
    source->ma_keys = former.ma_keys;
    source->ma_used = former.ma_used;
    if (!PyObject_GC_IsTracked((PyObject *)target))
        PyObject_GC_Track(target);
    PyObject *key;
    PyObject *value;
    if (PyDict_Next((PyObject *)target, &(Py_ssize_t){0}, &key, &value)) {
        Py_INCREF(value); /* a change in place, so that whatever caches globals looks again */
        PyDict_SetItem((PyObject *)target, key, key);
        PyDict_SetItem((PyObject *)target, key, value);
        Py_DECREF(value);
    }
    PyDict_Clear((PyObject *)source);
}

static PyObject *replace_items(PyObject *Py_UNUSED(module), PyObject *const *dicts,
                               Py_ssize_t count)
{
    if (count != 2 || !PyDict_Check(dicts[0]) || !PyDict_Check(dicts[1]))
        return rc_ext_raise(RC_ERR_INVALID);
    /* Held, so that no finalizer runs while the dict is empty. */
    PyObject *former = PyDict_Copy(dicts[0]);
    if (former)
        PyDict_Clear(dicts[0]);
    bool done = former && PyDict_Update(dicts[0], dicts[1]) == 0;
    bool starved = !done && PyErr_ExceptionMatches(PyExc_MemoryError);
    if (starved) {
        PyErr_Clear();
        move_items((PyDictObject *)dicts[0], (PyDictObject *)dicts[1]);
    }
    Py_XDECREF(former);
    if (starved)
        return PyErr_NoMemory();
    return done ? Py_NewRef(Py_None) : NULL;
}

/* An audit hook can't be removed, so ours does next to nothing unless its thread has a watcher. */
static _Thread_local PyObject *watcher;

static int audit(const char *event, PyObject *arguments, void *Py_UNUSED(context))
{
    static const char *const watched[] = {"open",      "os.truncate", "os.remove",
                                          "os.rename", "os.mkdir",    "shutil.rmtree"};
    PyObject *function = watcher;
    for (size_t i = 0; function && i < RC_COUNT(watched); i++) {
        if (strcmp(event, watched[i]) != 0)
            continue;
        PyObject *result = PyObject_CallFunction(function, "sO", event, arguments);
        Py_XDECREF(result);
        return result ? 0 : -1;
    }
    return 0;
}

static PyObject *call_watched(PyObject *Py_UNUSED(module), PyObject *args)
{
    static bool hooked;
    PyObject *function;
    PyObject *watching;
    if (!PyArg_ParseTuple(args, "OO:call_watched", &watching, &function))
        return NULL;
    if (!hooked && PySys_AddAuditHook(audit, NULL) < 0)
        return NULL;
    hooked = true;
    PyObject *outer = watcher;
    watcher = watching;
    PyObject *result = PyObject_CallNoArgs(function);
    watcher = outer;
    return result;
}

static PyMethodDef functions[] = {
    {"persistent_id", persistent_id, METH_VARARGS, NULL},
    {"replace_items", (PyCFunction)(void (*)(void))replace_items, METH_FASTCALL, NULL},
    {"call_watched", call_watched, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_pickling(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
