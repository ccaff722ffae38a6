/* The live objects, by type and by the root that they hang under. */
#include "ext/heap/heap.h"

typedef struct {
    PyTypeObject *type;
    rc_node root; /* RC_NO_NODE under an anchor */
    uint64_t count;
    rc_bytes bytes;
} tally;

typedef struct {
    rc_array tallies;
    rc_table index;
    rc_table type_numbers;
    uint32_t *tally_of; /* by node */
} census;

/* Returns the index of the tally, or RC_TABLE_ABSENT if memory ran out. */
static uint32_t find_tally(census *state, PyTypeObject *type, rc_node root)
{
    uint32_t number = rc_table_get(&state->type_numbers, (uintptr_t)type);
    if (number == RC_TABLE_ABSENT) {
        number = (uint32_t)state->type_numbers.count;
        if (!rc_table_set(&state->type_numbers, (uintptr_t)type, number))
            return RC_TABLE_ABSENT;
    }
    uint64_t key = (uint64_t)number << 32 | root;
    uint32_t index = rc_table_get(&state->index, key);
    if (index != RC_TABLE_ABSENT)
        return index;
    index = (uint32_t)state->tallies.count;
    tally *added = rc_array_push(&state->tallies, sizeof *added);
    if (added)
        *added = (tally){.type = type, .root = root};
    return added && rc_table_set(&state->index, key, index) ? index : RC_TABLE_ABSENT;
}

static bool is_part(PyObject *object, PyObject *parts)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(parts); i++)
        if ((PyObject *)Py_TYPE(object) == PyList_GET_ITEM(parts, i))
            return true;
    return false;
}

static bool count_objects(const rc_heap *heap, PyObject *parts, census *state)
{
    const rc_forest *forest = &heap->forest;
    for (uint32_t i = 0; i < forest->reached; i++) {
        rc_node node = forest->order[i];
        rc_node parent = forest->parent[node];
        PyObject *object = rc_heap_object(heap, node);
        uint32_t above = state->tally_of[parent];
        if (!object || (above != RC_TABLE_ABSENT && is_part(object, parts))) {
            /* a buffer's bytes go to the object that has it */
            state->tally_of[node] = above;
            continue;
        }
        rc_node root = parent < heap->roots.count ? parent : RC_NO_NODE;
        if (above != RC_TABLE_ABSENT)
            root = ((const tally *)state->tallies.items)[above].root;
        uint32_t index = state->tally_of[node] = find_tally(state, Py_TYPE(object), root);
        if (index == RC_TABLE_ABSENT)
            return false;
        ((tally *)state->tallies.items)[index].count++;
    }
    return true;
}

static void add_size(void *context, rc_node node, rc_bytes bytes)
{
    census *state = context;
    if (state->tally_of[node] != RC_TABLE_ABSENT)
        rc_bytes_add(&((tally *)state->tallies.items)[state->tally_of[node]].bytes, bytes);
}

PyObject *rc_heap_census(PyObject *self, PyObject *parts)
{
    rc_heap *heap = (rc_heap *)self;
    if (!rc_heap_forest(heap))
        return NULL;
    if (!PyList_Check(parts))
        return rc_ext_raise(RC_ERR_INVALID);
    size_t bytes = ((size_t)heap->graph.count + 1) * sizeof(uint32_t);
    census state = {.tally_of = malloc(bytes)};
    bool ok = rc_array_reserve(&state.tallies, 1, sizeof(tally)) && state.tally_of &&
              memset(state.tally_of, 0xff, bytes) && count_objects(heap, parts, &state);
    PyObject *rows = ok ? PyList_New(0) : PyErr_NoMemory();
    if (ok)
        rc_heap_each_size(heap, add_size, &state);
    for (size_t i = 0; rows && i < state.tallies.count; i++) {
        const tally *row = (const tally *)state.tallies.items + i;
        long root = row->root == RC_NO_NODE ? -1 : (long)row->root;
        rc_list_add(&rows, Py_BuildValue("(OlKKK)", row->type, root, row->count, row->bytes.host,
                                         row->bytes.gpu));
    }
    free(state.tally_of);
    rc_array_free(&state.tallies);
    rc_table_free(&state.index);
    rc_table_free(&state.type_numbers);
    return rows;
}

PyObject *rc_heap_instances(PyObject *self, PyObject *type)
{
    rc_heap *heap = (rc_heap *)self;
    const rc_forest *forest = rc_heap_forest(heap);
    if (!forest)
        return NULL;
    if (!PyType_Check(type))
        return rc_ext_raise(RC_ERR_INVALID);
    rc_node *root_of = malloc(((size_t)heap->graph.count + 1) * sizeof *root_of);
    if (!root_of)
        return PyErr_NoMemory();
    PyObject *rows = PyList_New(0);
    for (uint32_t i = 0; rows && i < forest->reached; i++) {
        rc_node node = forest->order[i];
        rc_node parent = forest->parent[node];
        rc_node top = root_of[node] = parent == node ? node : root_of[parent];
        PyObject *object = rc_heap_object(heap, node);
        if (!object || !PyObject_TypeCheck(object, (PyTypeObject *)type))
            continue;
        PyObject *holder = parent == node ? NULL : rc_heap_object(heap, parent);
        rc_list_add(&rows, Py_BuildValue("(OlO)", object, top < heap->roots.count ? (long)top : -1,
                                         holder ? holder : Py_None));
    }
    free(root_of);
    return rows;
}
