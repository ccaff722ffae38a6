/* Memory by address: where buffers lie, and which of them overlap. */
#include "ext/store/pickling.h"

#include "store/regions.h"

static bool parse_extents(PyObject *list, rc_extent *extents)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++) {
        unsigned long long address;
        unsigned long long size;
        PyObject *unused[2];
        if (!PyArg_ParseTuple(PyList_GET_ITEM(list, i), "KKIOO", &address, &size, &extents[i].claim,
                              &unused[0], &unused[1]))
            return false;
        extents[i].address = address;
        extents[i].size_bytes = size;
    }
    return true;
}

static PyObject *describe(const rc_extent *extents, size_t count, const rc_array *found)
{
    const rc_region *regions = found->items;
    PyObject *places = PyList_New(0);
    for (const rc_extent *each = extents; places && each < extents + count; each++) {
        unsigned long long offset = each->address - regions[each->region].address;
        rc_list_add(&places, Py_BuildValue("(nK)", (Py_ssize_t)each->region, offset));
    }
    PyObject *list = places ? PyList_New(0) : NULL;
    for (const rc_region *each = regions; list && each < regions + found->count; each++) {
        Py_ssize_t owner = each->owner == RC_NO_EXTENT ? -1 : (Py_ssize_t)each->owner;
        rc_list_add(&list, Py_BuildValue("(KKn)", (unsigned long long)each->address,
                                         (unsigned long long)each->size_bytes, owner));
    }
    return Py_BuildValue("(NN)", places, list);
}

static PyObject *find_regions(PyObject *Py_UNUSED(module), PyObject *list)
{
    if (!PyList_Check(list))
        return rc_ext_raise(RC_ERR_INVALID);
    size_t count = (size_t)PyList_GET_SIZE(list);
    rc_extent *extents = PyMem_Calloc(count + 1, sizeof *extents);
    if (!extents)
        return PyErr_NoMemory();
    PyObject *result = NULL;
    rc_array regions = {0};
    if (parse_extents(list, extents)) {
        rc_status status = rc_regions_find(extents, count, &regions);
        result = status == RC_OK ? describe(extents, count, &regions) : rc_ext_raise(status);
    }
    rc_array_free(&regions);
    PyMem_Free(extents);
    return result;
}

static PyObject *address_of(PyObject *Py_UNUSED(module), PyObject *buffer)
{
    Py_buffer view;
    if (PyObject_GetBuffer(buffer, &view, PyBUF_C_CONTIGUOUS) < 0)
        return NULL;
    PyObject *address = PyLong_FromVoidPtr(view.buf);
    PyBuffer_Release(&view);
    return address;
}

static PyObject *memory_at(PyObject *Py_UNUSED(module), PyObject *args)
{
    static char nothing; /* an empty buffer may have no address */
    PyObject *address;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O!n:memory_at", &PyLong_Type, &address, &size))
        return NULL;
    char *start = size > 0 ? PyLong_AsVoidPtr(address) : &nothing;
    if (!start || size < 0)
        return rc_ext_raise(RC_ERR_INVALID);
    return PyMemoryView_FromMemory(start, size, PyBUF_WRITE);
}

static PyMethodDef functions[] = {
    {"find_regions", find_regions, METH_O, NULL},
    {"address_of", address_of, METH_O, NULL},
    {"memory_at", memory_at, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_regions(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
