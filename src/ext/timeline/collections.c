#include "ext/timeline/collections.h"

static PyObject *types[RC_NO_COLLECTION];

bool rc_collections_load(void)
{
    static const char *const names[] = {"OrderedDict", "Counter", "defaultdict", "deque"};
    PyObject *module = PyImport_ImportModule("collections");
    bool ok = module != NULL;
    for (size_t i = 0; ok && i < RC_COUNT(types); i++) {
        types[i] = types[i] ? types[i] : PyObject_GetAttrString(module, names[i]);
        ok = types[i] != NULL;
    }
    Py_XDECREF(module);
    return ok;
}

rc_collection rc_collection_of(PyObject *object)
{
    rc_collection kind = RC_ORDERED_DICT;
    while (kind < RC_NO_COLLECTION && types[kind] != (PyObject *)Py_TYPE(object))
        kind++;
    return kind;
}

bool rc_is_named_tuple(PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    return type->tp_base == &PyTuple_Type && type->tp_basicsize == PyTuple_Type.tp_basicsize &&
           !(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) && !type->tp_finalize &&
           PyDict_GetItemString(type->tp_dict, "_field_defaults");
}

PyObject *rc_collection_setting(PyObject *collection)
{
    rc_collection kind = rc_collection_of(collection);
    if (kind != RC_DEFAULT_DICT && kind != RC_DEQUE)
        Py_RETURN_NONE;
    return PyObject_GetAttrString(collection, kind == RC_DEQUE ? "maxlen" : "default_factory");
}

typedef struct {
    PyObject *dict;
    PyObject *attributes;
    Py_ssize_t at;
} comparison;

enum { MOVED = 1, AT_END = 2, MOST_KEYS = 1 << 16 };

/* Iterating would hash the keys, by the user's code. The collector is shown them in order, too. */
static int compare_key(PyObject *key, void *context)
{
    comparison *walk = context;
    PyObject *stored;
    if (key == walk->attributes)
        return 0;
    if (walk->at > MOST_KEYS || !PyDict_Next(walk->dict, &walk->at, &stored, NULL))
        return walk->at > MOST_KEYS ? MOVED : AT_END;
    return key == stored ? 0 : MOVED;
}

bool rc_collection_is_ordinary(PyObject *collection)
{
    rc_collection kind = rc_collection_of(collection);
    if (kind != RC_ORDERED_DICT && kind != RC_COUNTER)
        return true;
    comparison walk = {collection, PyObject_GenericGetDict(collection, NULL), 0};
    bool ordinary = walk.attributes && PyDict_GET_SIZE(walk.attributes) == 0;
    if (ordinary && kind == RC_ORDERED_DICT)
        ordinary = Py_TYPE(collection)->tp_traverse(collection, compare_key, &walk) != MOVED;
    Py_XDECREF(walk.attributes);
    rc_ext_forgive();
    return ordinary;
}

PyObject *rc_collection_new(rc_collection kind, PyObject *setting)
{
    if (kind == RC_DEQUE)
        return PyObject_CallFunction(types[kind], "()O", setting);
    return kind == RC_DEFAULT_DICT ? PyObject_CallOneArg(types[kind], setting)
                                   : PyObject_CallNoArgs(types[kind]);
}
