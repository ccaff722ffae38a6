/* The Heap and Pages types, and what the queries share. */
#include "ext/heap/heap.h"

typedef struct {
    PyObject_HEAD
    rc_page_set set;
} pages_object;

static PyObject *pages_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                           PyObject *Py_UNUSED(keywords))
{
    PyObject *self = type->tp_alloc(type, 0);
    rc_status status = self ? rc_page_set_take(&((pages_object *)self)->set) : RC_OK;
    if (status == RC_OK)
        return self;
    Py_DECREF(self);
    return rc_ext_raise(status);
}

static void pages_dealloc(PyObject *self)
{
    rc_page_set_free(&((pages_object *)self)->set);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *pages_growth(PyObject *self, PyObject *Py_UNUSED(none))
{
    uint64_t bytes;
    rc_status status = rc_page_set_growth(&((pages_object *)self)->set, &bytes);
    return status == RC_OK ? PyLong_FromUnsignedLongLong(bytes) : rc_ext_raise(status);
}

static PyObject *pages_are_told(PyObject *Py_UNUSED(type), PyObject *Py_UNUSED(none))
{
    rc_os_pages *reader;
    rc_status status = rc_os_pages_open(&reader);
    rc_os_pages_close(reader);
    return PyBool_FromLong(status == RC_OK);
}

static PyMethodDef pages_methods[] = {
    {"are_told", pages_are_told, METH_NOARGS | METH_STATIC, NULL},
    {"growth", pages_growth, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject pages_type = {
    RC_TYPE_HEAD,        .tp_name = "reclaim._core.Pages", .tp_basicsize = sizeof(pages_object),
    .tp_new = pages_new, .tp_dealloc = pages_dealloc,      .tp_methods = pages_methods,
};

bool rc_heap_is_open(const rc_heap *heap)
{
    if (!heap->addresses)
        PyErr_SetString(PyExc_ValueError, "the heap is closed");
    return heap->addresses != NULL;
}

rc_node rc_heap_node(rc_heap *heap, PyObject *object)
{
    rc_node node = rc_addresses_get(heap->addresses, (uintptr_t)object);
    return node < RC_NOT_A_NODE ? node : RC_NO_NODE;
}

const rc_forest *rc_heap_forest(rc_heap *heap)
{
    if (!rc_heap_is_open(heap))
        return NULL;
    if (!heap->forest.graph) {
        if (rc_forest_make(&heap->graph, &heap->forest) != RC_OK) {
            rc_forest_free(&heap->forest);
            PyErr_NoMemory();
            return NULL;
        }
        rc_paths_grow_from_roots(&heap->forest, heap->roots);
    }
    return &heap->forest;
}

void rc_heap_each_size(const rc_heap *heap, void (*add)(void *, rc_node, rc_bytes), void *context)
{
    const uint32_t *sizes = heap->sizes.items;
    const rc_load *loads = heap->loads.items;
    for (rc_node node = 0; node < heap->graph.count; node++)
        add(context, node, (rc_bytes){sizes[node], 0});
    for (size_t i = 0; i < heap->loads.count; i++)
        add(context, loads[i].node, loads[i].bytes);
}

PyObject *rc_heap_path(const rc_heap *heap, const rc_node *nodes, size_t count)
{
    PyObject *objects = PyList_New(0);
    for (size_t i = 0; objects && i < count; i++)
        if (rc_heap_object(heap, nodes[i]))
            rc_list_add(&objects, Py_NewRef(rc_heap_object(heap, nodes[i])));
    long root = nodes[0] < heap->roots.count ? (long)nodes[0] : -1;
    return objects ? Py_BuildValue("(lN)", root, objects) : NULL;
}

PyObject *rc_heap_path_to(rc_heap *heap, rc_node node)
{
    rc_array nodes = {0};
    PyObject *path = rc_forest_trail(&heap->forest, node, &nodes)
                         ? rc_heap_path(heap, nodes.items, nodes.count)
                         : PyErr_NoMemory();
    rc_array_free(&nodes);
    return path;
}

static PyObject *heap_close(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_heap *heap = (rc_heap *)self;
    rc_addresses *addresses = heap->addresses;
    rc_array objects = heap->objects;
    heap->addresses = NULL; /* first: letting go of an object may run its finalizer */
    heap->objects = (rc_array){0};
    if (addresses)
        rc_addresses_free(addresses);
    free(addresses);
    rc_forest_free(&heap->forest);
    rc_graph_free(&heap->graph);
    rc_array_free(&heap->sizes);
    rc_array_free(&heap->loads);
    rc_array_free(&heap->anchors);
    rc_array_free(&heap->library);
    Py_CLEAR(heap->keys);
    for (size_t i = 0; i < objects.count; i++)
        Py_XDECREF(((PyObject **)objects.items)[i]);
    rc_array_free(&objects);
    if (addresses)
        rc_os_trim_heap(); /* or the C heap would keep what the snapshot took */
    Py_RETURN_NONE;
}

static void heap_dealloc(PyObject *self)
{
    Py_DECREF(heap_close(self, NULL));
    Py_TYPE(self)->tp_free(self);
}

static bool all_are(PyObject *list, PyTypeObject *type)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++) {
        if (!PyObject_TypeCheck(PyList_GET_ITEM(list, i), type)) {
            PyErr_Format(PyExc_TypeError, "expected a %s", type->tp_name);
            return false;
        }
    }
    return true;
}

static PyObject *heap_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    rc_walk_plan plan = {0};
    PyTypeObject *list = &PyList_Type;
    int folding;
    PyObject *earlier;
    if (!PyArg_ParseTuple(args, "O!nO!O!O!O!OiO|K:Heap", list, &plan.groups, &plan.named, list,
                          &plan.namespaces, list, &plan.cut, list, &plan.in_frames, list,
                          &plan.special_types, &plan.describe, &folding, &earlier,
                          &plan.most_bytes) ||
        !all_are(plan.groups, &PyTuple_Type) || !all_are(plan.namespaces, &PyDict_Type))
        return NULL;
    if (plan.named < 0 || plan.named > PyList_GET_SIZE(plan.groups))
        return rc_ext_raise(RC_ERR_INVALID);
    plan.folding = (rc_folding)folding;
    plan.earlier = Py_IS_TYPE(earlier, &pages_type) ? &((pages_object *)earlier)->set : NULL;
    PyObject *self = type->tp_alloc(type, 0);
    if (self && !rc_heap_walk((rc_heap *)self, &plan))
        Py_CLEAR(self);
    return self;
}

static PyObject *heap_key(PyObject *self, PyObject *args)
{
    rc_heap *heap = (rc_heap *)self;
    Py_ssize_t root;
    if (!rc_heap_is_open(heap) || !PyArg_ParseTuple(args, "n:key", &root))
        return NULL;
    Py_ssize_t groups = (Py_ssize_t)heap->roots.count - PyList_GET_SIZE(heap->keys);
    return Py_XNewRef(PyList_GetItem(heap->keys, root - groups));
}

static PyMethodDef heap_methods[] = {
    {"close", heap_close, METH_NOARGS, NULL},
    {"key", heap_key, METH_VARARGS, NULL},
    {"owners", rc_heap_owners, METH_VARARGS, NULL},
    {"total", rc_heap_total, METH_NOARGS, NULL},
    {"freed_by", rc_heap_freed_by, METH_O, NULL},
    {"paths", rc_heap_paths, METH_VARARGS, NULL},
    {"shortest_path", rc_heap_shortest_path, METH_O, NULL},
    {"trace", rc_heap_trace, METH_VARARGS, NULL},
    {"census", rc_heap_census, METH_O, NULL},
    {"instances", rc_heap_instances, METH_O, NULL},
    {"cycles", rc_heap_cycles, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject heap_type = {
    RC_TYPE_HEAD,       .tp_name = "reclaim._core.Heap", .tp_basicsize = sizeof(rc_heap),
    .tp_new = heap_new, .tp_dealloc = heap_dealloc,      .tp_methods = heap_methods,
};

int rc_ext_add_heap(PyObject *module)
{
    return PyModule_AddType(module, &pages_type) < 0 ? -1 : PyModule_AddType(module, &heap_type);
}
