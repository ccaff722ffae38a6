/* Memory that other libraries keep in allocators of their own. */
#include "ext/ext.h"

#include "foreign/columns.h"
#include "foreign/jemalloc.h"
#include "os/foreign.h"

static const char jemalloc_name[] = "reclaim.jemalloc";

static void free_jemalloc(PyObject *capsule)
{
    PyMem_Free(PyCapsule_GetPointer(capsule, jemalloc_name));
}

static PyObject *find_jemalloc(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *path;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s:find_jemalloc", PyUnicode_FSConverter, &path, &name))
        return NULL;
    rc_os_function control = rc_os_hidden_function(PyBytes_AS_STRING(path), name);
    Py_DECREF(path);
    rc_jemalloc found;
    if (!rc_jemalloc_open((rc_mallctl)control, &found))
        Py_RETURN_NONE;
    rc_jemalloc *kept = PyMem_Malloc(sizeof *kept);
    if (!kept)
        return PyErr_NoMemory();
    *kept = found;
    PyObject *capsule = PyCapsule_New(kept, jemalloc_name, free_jemalloc);
    if (!capsule)
        PyMem_Free(kept);
    return capsule;
}

static PyObject *purge_jemalloc(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const rc_jemalloc *allocator = PyCapsule_GetPointer(capsule, jemalloc_name);
    return allocator ? PyBool_FromLong(rc_jemalloc_purge(allocator)) : NULL;
}

typedef struct {
    const rc_jemalloc *allocator; /* or NULL */
    PyObject *rows;
} listing;

static rc_status list_buffer(const void *start, uint64_t bytes, void *context)
{
    listing *list = context;
    rc_reading block =
        list->allocator ? rc_jemalloc_block_bytes(list->allocator, start) : RC_UNKNOWN;
    rc_list_add(&list->rows, Py_BuildValue("(KKN)", (unsigned long long)(uintptr_t)start,
                                           (unsigned long long)bytes, rc_reading_to_python(block)));
    return list->rows ? RC_OK : RC_ERR_NOMEM;
}

static PyObject *column_buffers(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *exported;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "OO:column_buffers", &exported, &capsule))
        return NULL;
    rc_arrow_stream *stream = PyCapsule_GetPointer(exported, "arrow_array_stream");
    listing list = {0};
    if (!stream ||
        (capsule != Py_None && !(list.allocator = PyCapsule_GetPointer(capsule, jemalloc_name))) ||
        !(list.rows = PyList_New(0)))
        return NULL;
    rc_status status = rc_columns_visit(stream, list_buffer, &list);
    if (status == RC_OK)
        return list.rows;
    Py_XDECREF(list.rows);
    return rc_ext_raise(status);
}

/* How DLPack's DLTensor begins, which a capsule of this name points to. */
typedef struct {
    void *data;
    int32_t device_type, device_id, dimensions;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int64_t *shape, *strides;
    uint64_t offset_bytes;
} dl_tensor;

static PyObject *dlpack_address(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const dl_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    return tensor ? PyLong_FromUnsignedLongLong((uintptr_t)tensor->data + tensor->offset_bytes)
                  : NULL;
}

static PyObject *discard_pages(PyObject *Py_UNUSED(module), PyObject *owner)
{
    Py_buffer view;
    if (PyObject_GetBuffer(owner, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    rc_status status = rc_os_discard_pages(view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return PyBool_FromLong(status == RC_OK);
}

static PyMethodDef functions[] = {
    {"find_jemalloc", find_jemalloc, METH_VARARGS, NULL},
    {"purge_jemalloc", purge_jemalloc, METH_O, NULL},
    {"column_buffers", column_buffers, METH_VARARGS, NULL},
    {"dlpack_address", dlpack_address, METH_O, NULL},
    {"discard_pages", discard_pages, METH_O, NULL},
    {0},
};

int rc_ext_add_foreign(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
