/* Bindings: what each key of a dict was bound to, remembered without keeping it alive.
 *
 * Weak references would be surer than addresses, but they disturb: NumPy refuses to resize an
 * array that has one, and PyTorch refuses to swap such a tensor. */
#include "ext/ext.h"

enum { ATOM_MOST_LENGTH = 256 };

typedef struct {
    PyObject *key;
    uintptr_t address;
    uintptr_t type;
    PyObject *atom; /* a small immutable value is simply kept; else NULL */
} binding;

typedef struct {
    PyObject_HEAD
    PyObject *positions; /* key -> index into `entries`; made when first needed */
    binding *entries;    /* in the dict's own order */
    Py_ssize_t count;
} bindings_object;

typedef enum { ADDED, REBOUND, UNSURE, SAME } verdict;

static bool is_atom(PyObject *value)
{
    if (PyUnicode_CheckExact(value))
        return PyUnicode_GET_LENGTH(value) <= ATOM_MOST_LENGTH;
    if (PyLong_CheckExact(value)) {
        int overflow;
        PyLong_AsLongLongAndOverflow(value, &overflow);
        return !overflow;
    }
    return value == Py_None || PyBool_Check(value) || PyFloat_CheckExact(value);
}

/* Any other key could run its own code when it is hashed, and change the dict under us. */
static bool is_plain_key(PyObject *key)
{
    return PyUnicode_CheckExact(key) || PyLong_CheckExact(key);
}

static void bindings_dealloc(PyObject *object)
{
    bindings_object *self = (bindings_object *)object;
    for (Py_ssize_t i = 0; i < self->count; i++) {
        Py_DECREF(self->entries[i].key);
        Py_XDECREF(self->entries[i].atom);
    }
    PyMem_Free(self->entries);
    Py_XDECREF(self->positions);
    Py_TYPE(object)->tp_free(object);
}

static bool remember(bindings_object *self, PyObject *dict)
{
    self->entries = PyMem_Calloc((size_t)PyDict_GET_SIZE(dict) + 1, sizeof *self->entries);
    if (!self->entries) {
        PyErr_NoMemory();
        return false;
    }
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);)
        if (is_plain_key(key))
            self->entries[self->count++] =
                (binding){Py_NewRef(key), (uintptr_t)value, (uintptr_t)Py_TYPE(value),
                          is_atom(value) ? Py_NewRef(value) : NULL};
    return true;
}

static PyObject *positions_of(bindings_object *self)
{
    if (self->positions)
        return self->positions;
    PyObject *positions = PyDict_New();
    for (Py_ssize_t i = 0; positions && i < self->count; i++) {
        PyObject *position = PyLong_FromSsize_t(i);
        if (!position || PyDict_SetItem(positions, self->entries[i].key, position) < 0)
            Py_CLEAR(positions);
        Py_XDECREF(position);
    }
    return self->positions = positions;
}

static PyObject *bindings_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *dict;
    if (!PyArg_ParseTuple(args, "O!:Bindings", &PyDict_Type, &dict))
        return NULL;
    PyObject *self = type->tp_alloc(type, 0);
    if (self && !remember((bindings_object *)self, dict))
        Py_CLEAR(self);
    return self;
}

/* `in_order`: the key has kept its place, so it was not deleted and bound again. */
static verdict judge(const binding *old, PyObject *value, bool in_order)
{
    if (old->type != (uintptr_t)Py_TYPE(value))
        return REBOUND;
    if (old->atom)
        return PyObject_RichCompareBool(old->atom, value, Py_EQ) == 1 ? SAME : REBOUND;
    return old->address == (uintptr_t)value && in_order ? UNSURE : REBOUND;
}

static PyObject *bindings_compare(PyObject *object, PyObject *dict)
{
    bindings_object *self = (bindings_object *)object;
    if (!PyDict_Check(dict))
        return rc_ext_raise(RC_ERR_INVALID);
    PyObject *lists = positions_of(self) ? Py_BuildValue("([][][])") : NULL; /* by verdict */
    PyObject *key;
    PyObject *value;
    Py_ssize_t latest = -1; /* keys that were never deleted come first, in their old order */
    for (Py_ssize_t at = 0; lists && PyDict_Next(dict, &at, &key, &value);) {
        if (!is_plain_key(key))
            continue;
        PyObject *found = PyDict_GetItemWithError(self->positions, key);
        Py_ssize_t position = found ? PyLong_AsSsize_t(found) : -1;
        bool in_order = position > latest;
        latest = in_order ? position : self->count;
        verdict kind = found ? judge(&self->entries[position], value, in_order) : ADDED;
        if (kind != SAME && PyList_Append(PyTuple_GET_ITEM(lists, kind), key) < 0)
            Py_CLEAR(lists);
    }
    return lists;
}

static PyObject *bindings_forget(PyObject *object, PyObject *key)
{
    PyObject *positions = positions_of((bindings_object *)object);
    int present = !positions ? -1 : PyDict_Contains(positions, key);
    if (present < 0 || (present && PyDict_DelItem(positions, key) < 0))
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef bindings_methods[] = {
    {"compare", bindings_compare, METH_O, NULL},
    {"forget", bindings_forget, METH_O, NULL},
    {0},
};

static PyTypeObject bindings_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Bindings",
    .tp_basicsize = sizeof(bindings_object),
    .tp_new = bindings_new,
    .tp_dealloc = bindings_dealloc,
    .tp_methods = bindings_methods,
};

/* Far cheaper than Bindings for a large dict, as it touches neither the keys nor the values. */
static PyObject *item_addresses(PyObject *Py_UNUSED(module), PyObject *dict)
{
    if (!PyDict_Check(dict))
        return rc_ext_raise(RC_ERR_INVALID);
    PyObject *item[2];
    Py_ssize_t size = sizeof item;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, PyDict_GET_SIZE(dict) * size);
    for (Py_ssize_t at = 0, i = 0; bytes && PyDict_Next(dict, &at, &item[0], &item[1]); i++)
        memcpy(PyBytes_AS_STRING(bytes) + i * size, (void *)item, sizeof item);
    return bytes;
}

static PyMethodDef functions[] = {
    {"item_addresses", item_addresses, METH_O, NULL},
    {0},
};

int rc_ext_add_bindings(PyObject *module)
{
    if (PyModule_AddFunctions(module, functions) < 0)
        return -1;
    return PyModule_AddType(module, &bindings_type);
}
