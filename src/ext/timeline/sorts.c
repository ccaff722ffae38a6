#include "ext/timeline/sorts.h"

static const struct {
    const char *name;
    rc_sort_name sort;
} built_in[] = {
    {"list", RC_SORT_SEQUENCE},       {"tuple", RC_SORT_SEQUENCE},
    {"dict", RC_SORT_DICT},           {"set", RC_SORT_SET},
    {"frozenset", RC_SORT_SET},       {"bytearray", RC_SORT_BUFFER},
    {"array.array", RC_SORT_BUFFER},  {"collections.deque", RC_SORT_TRAVERSED},
    {"generator", RC_SORT_TRAVERSED}, {"enumerate", RC_SORT_ITERATOR},
    {"zip", RC_SORT_ITERATOR},        {"map", RC_SORT_ITERATOR},
    {"filter", RC_SORT_ITERATOR},     {"reversed", RC_SORT_ITERATOR},
    {"type", RC_SORT_CLASS},          {"module", RC_SORT_OPAQUE},
    {"function", RC_SORT_OPAQUE},
};

bool rc_sorts_check(PyObject *given)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(given); i++) {
        PyObject *pair = PyTuple_GET_ITEM(given, i);
        PyObject *type;
        int sort = -1;
        if (!PyTuple_Check(pair) || !PyArg_ParseTuple(pair, "O!i", &PyType_Type, &type, &sort) ||
            sort < 0 || sort > RC_SORT_OPAQUE)
            return rc_ext_raise(RC_ERR_INVALID) != NULL;
    }
    return true;
}

static bool find_given(PyObject *given, rc_sort *sort)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(given); i++) {
        PyObject *pair = PyTuple_GET_ITEM(given, i);
        sort->base = (PyTypeObject *)PyTuple_GET_ITEM(pair, 0);
        if (!PyType_IsSubtype(sort->type, sort->base))
            continue;
        sort->name = (rc_sort_name)PyLong_AsLong(PyTuple_GET_ITEM(pair, 1));
        /* A subclass that is written in Python may hold anything, and override anything. */
        if (sort->name > RC_SORT_GENERATOR || sort->type == sort->base ||
            sort->type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)
            return true;
    }
    return false;
}

static bool is_standard_iterator(const PyTypeObject *type)
{
    const char *name = type->tp_name;
    return type->tp_iternext && (strncmp(name, "itertools.", strlen("itertools.")) == 0 ||
                                 (!strchr(name, '.') && strstr(name, "iterator")));
}

static bool find_built_in(rc_sort *sort)
{
    for (sort->base = sort->type; sort->base; sort->base = sort->base->tp_base) {
        if (!(sort->base->tp_flags & Py_TPFLAGS_IMMUTABLETYPE))
            continue; /* a class statement can give a type any name */
        for (size_t i = 0; i < RC_COUNT(built_in); i++) {
            sort->name = built_in[i].sort;
            if (strcmp(sort->base->tp_name, built_in[i].name) == 0)
                return true;
        }
        sort->name = RC_SORT_ITERATOR;
        if (is_standard_iterator(sort->base))
            return true;
    }
    return false;
}

bool rc_type_is_the_notebooks(PyTypeObject *type)
{
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) || !type->tp_dict)
        return false;
    PyObject *module = PyDict_GetItemString(type->tp_dict, "__module__");
    return module && PyUnicode_Check(module) &&
           PyUnicode_CompareWithASCIIString(module, "__main__") == 0;
}

void rc_sorts_classify(const rc_sorts *sorts, PyTypeObject *type, rc_sort *out)
{
    out->type = type;
    if (find_given(sorts->given, out) || find_built_in(out))
        return;
    out->base = type;
    if (rc_type_is_the_notebooks(type) && PyType_IS_GC(type))
        out->name = RC_SORT_OWN_INSTANCE;
    else if (rc_type_has_dict(type))
        out->name = RC_SORT_LIBRARY_INSTANCE;
    else
        out->name = RC_SORT_OPAQUE;
}

bool rc_constant_is_plain(PyObject *constant)
{
    const char *name = Py_TYPE(constant)->tp_name;
    if (strcmp(name, "datetime.datetime") != 0 && strcmp(name, "datetime.time") != 0)
        return true;
    PyObject *zone = PyObject_GetAttrString(constant, "tzinfo");
    bool plain = zone && Py_TYPE(zone)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE;
    Py_XDECREF(zone);
    rc_ext_forgive();
    return plain;
}
