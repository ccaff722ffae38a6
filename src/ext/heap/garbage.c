/* The cycles that nothing holds, and so only the collector would free. */
#include "ext/heap/heap.h"

#include "graph/cycles.h"

typedef struct {
    rc_array nodes; /* all that no root or anchor reaches */
    rc_knots knots;
    rc_forest forest; /* each member of a knot is the top of what hangs from it */
    uint64_t *host;   /* by node, with what hangs from it */
    uint64_t *gpu;
} garbage;

static void add_size(void *context, rc_node node, rc_bytes bytes)
{
    garbage *state = context;
    state->host[node] += bytes.host;
    state->gpu[node] += bytes.gpu;
}

static bool find_garbage(rc_heap *heap, garbage *state)
{
    const rc_graph *graph = &heap->graph;
    state->host = calloc((size_t)graph->count + 1, sizeof *state->host);
    state->gpu = calloc((size_t)graph->count + 1, sizeof *state->gpu);
    if (!state->host || !state->gpu || rc_forest_make(graph, &state->forest) != RC_OK)
        return false;
    for (rc_node node = 0; node < graph->count; node++) {
        if (rc_forest_has(&heap->forest, node))
            rc_forest_block(&state->forest, node);
        else if (!rc_array_push_u32(&state->nodes, node))
            return false;
    }
    if (rc_knots_find(graph, state->nodes.items, state->nodes.count, true, &state->knots) != RC_OK)
        return false;
    for (size_t i = 0; i < state->knots.members.count; i++)
        rc_forest_seed(&state->forest, ((const rc_node *)state->knots.members.items)[i]);
    rc_forest_grow(&state->forest);
    rc_heap_each_size(heap, add_size, state);
    rc_forest_total(&state->forest, state->host);
    rc_forest_total(&state->forest, state->gpu);
    return true;
}

/* The cycle shown runs through the member that holds the most, which is the one that matters. */
static PyObject *make_row(const rc_heap *heap, garbage *state, uint32_t knot, rc_array *cycle)
{
    const uint32_t *start = (const uint32_t *)state->knots.starts.items + knot;
    const rc_node *members = state->knots.members.items;
    rc_node heaviest = members[start[0]];
    rc_bytes total = {0};
    for (uint32_t i = start[0]; i < start[1]; i++) {
        rc_node node = members[i];
        total.host += state->host[node];
        total.gpu += state->gpu[node];
        if (state->host[node] + state->gpu[node] > state->host[heaviest] + state->gpu[heaviest])
            heaviest = node;
    }
    if (rc_knots_cycle(&state->knots, heaviest, cycle) != RC_OK)
        return PyErr_NoMemory();
    PyObject *path = rc_heap_path(heap, cycle->items, cycle->count);
    return path ? Py_BuildValue("(NKK)", path, total.host, total.gpu) : NULL;
}

PyObject *rc_heap_cycles(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_heap *heap = (rc_heap *)self;
    if (!rc_heap_forest(heap))
        return NULL;
    garbage state = {0};
    rc_array cycle = {0};
    PyObject *rows = find_garbage(heap, &state) ? PyList_New(0) : PyErr_NoMemory();
    for (uint32_t knot = 0; rows && knot < state.knots.count; knot++)
        rc_list_add(&rows, make_row(heap, &state, knot, &cycle));
    rc_array_free(&cycle);
    rc_array_free(&state.nodes);
    rc_knots_free(&state.knots);
    rc_forest_free(&state.forest);
    free(state.host);
    free(state.gpu);
    return rows;
}
