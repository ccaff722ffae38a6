/* Who holds an object, and where under each root the bytes hang. */
#include "ext/heap/heap.h"

PyObject *rc_heap_paths(PyObject *self, PyObject *args)
{
    rc_heap *heap = (rc_heap *)self;
    PyObject *object;
    unsigned most;
    if (!rc_heap_is_open(heap) || !PyArg_ParseTuple(args, "OI:paths", &object, &most))
        return NULL;
    rc_node target = rc_heap_node(heap, object);
    rc_array found = {0};
    rc_status status = target == RC_NO_NODE
                           ? RC_OK
                           : rc_paths_find(&heap->graph, heap->roots, target, most, &found);
    PyObject *paths = status == RC_OK ? PyList_New(0) : rc_ext_raise(status);
    const rc_node *nodes = found.items;
    for (size_t start = 0, end = 0; paths && end < found.count; end++) {
        if (nodes[end] == RC_NO_NODE) {
            rc_list_add(&paths, rc_heap_path(heap, nodes + start, end - start));
            start = end + 1;
        }
    }
    rc_array_free(&found);
    for (size_t i = 0; paths && i < heap->roots.anchor_count; i++)
        if (heap->roots.anchors[i] == target)
            rc_list_add(&paths, rc_heap_path(heap, &target, 1));
    return paths;
}

PyObject *rc_heap_shortest_path(PyObject *self, PyObject *object)
{
    rc_heap *heap = (rc_heap *)self;
    const rc_forest *forest = rc_heap_forest(heap);
    if (!forest)
        return NULL;
    rc_node node = rc_heap_node(heap, object);
    if (node == RC_NO_NODE || !rc_forest_has(forest, node))
        Py_RETURN_NONE;
    return rc_heap_path_to(heap, node);
}

static void add_host(void *weights, rc_node node, rc_bytes bytes)
{
    ((uint64_t *)weights)[node] += bytes.host;
}

static void add_gpu(void *weights, rc_node node, rc_bytes bytes)
{
    ((uint64_t *)weights)[node] += bytes.gpu;
}

/* `what` is "host", "gpu", or a type whose instances weigh 1 each. */
static bool weigh(const rc_heap *heap, PyObject *what, uint64_t *weights)
{
    if (PyUnicode_Check(what)) {
        bool gpu = PyUnicode_CompareWithASCIIString(what, "gpu") == 0;
        rc_heap_each_size(heap, gpu ? add_gpu : add_host, weights);
        return true;
    }
    for (rc_node node = 0; node < heap->graph.count; node++) {
        PyObject *object = rc_heap_object(heap, node);
        weights[node] = object && (PyObject *)Py_TYPE(object) == what;
    }
    return PyType_Check(what) || rc_ext_raise(RC_ERR_INVALID);
}

PyObject *rc_heap_trace(PyObject *self, PyObject *args)
{
    rc_heap *heap = (rc_heap *)self;
    const rc_forest *forest = rc_heap_forest(heap);
    PyObject *what;
    unsigned long long least;
    long long only_root = -1;
    if (!forest || !PyArg_ParseTuple(args, "OK|L:trace", &what, &least, &only_root))
        return NULL;
    uint64_t *totals = calloc((size_t)heap->graph.count + 1, sizeof *totals);
    if (!totals)
        return PyErr_NoMemory();
    PyObject *rows = weigh(heap, what, totals) ? PyList_New(0) : NULL;
    rc_forest_total(forest, totals);
    for (rc_node top = 0; rows && top < heap->graph.count; top++) {
        if (forest->parent[top] != top || totals[top] < least ||
            (only_root >= 0 && top != only_root))
            continue;
        PyObject *path = rc_heap_path_to(heap, rc_forest_descend(forest, totals, top));
        rc_list_add(&rows, path ? Py_BuildValue("(NK)", path, totals[top]) : NULL);
    }
    free(totals);
    return rows;
}
