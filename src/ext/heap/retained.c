/* What would be freed: by each root or group of roots, and by the loss of given objects. */
#include "ext/heap/heap.h"

typedef struct {
    const uint32_t *owner_of;
    rc_bytes *totals; /* by owner */
} owner_tally;

static void add_to_owner(void *context, rc_node node, rc_bytes bytes)
{
    owner_tally *tally = context;
    rc_bytes_add(&tally->totals[tally->owner_of[node]], bytes);
}

static PyObject *make_row(const rc_owners *owners, uint32_t owner, rc_bytes bytes)
{
    rc_node roots[RC_MOST_SHARERS];
    size_t count = rc_owners_members(owners, owner, roots);
    PyObject *members = PyList_New(0);
    for (size_t i = 0; i < count; i++)
        rc_list_add(&members, PyLong_FromUnsignedLong(roots[i]));
    return members ? Py_BuildValue("(NKK)", members, bytes.host, bytes.gpu) : NULL;
}

PyObject *rc_heap_owners(PyObject *self, PyObject *args)
{
    rc_heap *heap = (rc_heap *)self;
    unsigned long long least_bytes;
    if (!rc_heap_is_open(heap) || !PyArg_ParseTuple(args, "K:owners", &least_bytes))
        return NULL;
    rc_owners owners;
    owner_tally tally = {0};
    if (rc_owners_find(&heap->graph, heap->roots, &owners) == RC_OK)
        tally = (owner_tally){owners.of, calloc(owners.count, sizeof *tally.totals)};
    PyObject *rows = tally.totals ? PyList_New(0) : PyErr_NoMemory();
    if (tally.totals)
        rc_heap_each_size(heap, add_to_owner, &tally);
    for (uint32_t owner = 0; tally.totals && rows && owner < owners.count; owner++) {
        rc_bytes bytes = tally.totals[owner];
        if (owner < RC_OWNER_FIRST_ROOT + heap->roots.named || bytes.host >= least_bytes ||
            bytes.gpu)
            rc_list_add(&rows, make_row(&owners, owner, bytes));
    }
    free(tally.totals);
    rc_owners_free(&owners);
    return rows;
}

static void add_to_total(void *context, rc_node Py_UNUSED(node), rc_bytes bytes)
{
    rc_bytes_add(context, bytes);
}

PyObject *rc_heap_total(PyObject *self, PyObject *Py_UNUSED(none))
{
    if (!rc_heap_is_open((rc_heap *)self))
        return NULL;
    rc_bytes total = {0};
    rc_heap_each_size((rc_heap *)self, add_to_total, &total);
    return Py_BuildValue("(KK)", total.host, total.gpu);
}

typedef struct {
    const rc_forest *before;
    rc_forest after;
    rc_bytes total;
} loss_tally;

static void add_if_lost(void *context, rc_node node, rc_bytes bytes)
{
    loss_tally *tally = context;
    if (rc_forest_has(tally->before, node) && !rc_forest_has(&tally->after, node))
        rc_bytes_add(&tally->total, bytes);
}

static void set_parents(rc_heap *heap, PyObject *objects, rc_forest *forest, bool blocked)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(objects); i++) {
        rc_node node = rc_heap_node(heap, PyList_GET_ITEM(objects, i));
        if (node != RC_NO_NODE)
            forest->parent[node] = blocked ? node : RC_NO_NODE;
    }
}

PyObject *rc_heap_freed_by(PyObject *self, PyObject *objects)
{
    rc_heap *heap = (rc_heap *)self;
    loss_tally tally = {.before = rc_heap_forest(heap)};
    if (!tally.before)
        return NULL;
    if (!PyList_Check(objects))
        return rc_ext_raise(RC_ERR_INVALID);
    rc_status status = rc_forest_make(&heap->graph, &tally.after);
    if (status == RC_OK) {
        set_parents(heap, objects, &tally.after, true);
        rc_paths_grow_from_roots(&tally.after, heap->roots);
        set_parents(heap, objects, &tally.after, false);
        rc_heap_each_size(heap, add_if_lost, &tally);
    }
    rc_forest_free(&tally.after);
    return status == RC_OK ? Py_BuildValue("(KK)", tally.total.host, tally.total.gpu)
                           : rc_ext_raise(status);
}
