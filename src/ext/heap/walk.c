/* The stages of a walk in their order, and the last of them: sizes of buffers, and anchors. */
#include "ext/heap/walker.h"

#include "graph/cycles.h"

static bool weigh_spans(rc_walker *walk)
{
    rc_span *spans = walk->spans.items;
    if (rc_spans_resolve(spans, walk->spans.count, &walk->builder) != RC_OK)
        return rc_no_memory();
    for (size_t i = 0; i < walk->spans.count; i++) {
        const rc_span *span = &spans[i];
        if (span->lent)
            *rc_walk_unexplained(walk, span->node) = 0;
        rc_bytes bytes = {0, span->bytes};
        if (span->pool == RC_HOST_POOL)
            bytes = (rc_bytes){rc_walk_counted_bytes(walk, span->start, span->bytes), 0};
        if (!rc_walk_pause_if_due(walk) ||
            (span->bytes > 0 && !rc_walk_add_load(walk->heap, span->node, bytes)))
            return false;
    }
    return true;
}

/* The collector can't see a cycle that runs through an array of objects, so it is never freed. */
static bool anchor_array_cycles(rc_walker *walk)
{
    const rc_node *arrays = walk->object_arrays.items;
    size_t count = walk->object_arrays.count;
    if (count == 0)
        return true;
    rc_knots knots;
    bool ok = rc_knots_find(&walk->heap->graph, arrays, count, false, &knots) == RC_OK;
    for (size_t i = 0; ok && i < count; i++)
        if (knots.of[arrays[i]] != RC_NO_NODE)
            *rc_walk_unexplained(walk, arrays[i]) = 1;
    rc_knots_free(&knots);
    return ok || rc_no_memory();
}

/* Each instance leads to its class, and from there to much that is no concern of the user's. */
static bool list_library_code(rc_heap *heap)
{
    const rc_graph *graph = &heap->graph;
    rc_node first_global = heap->roots.count - (rc_node)PyList_GET_SIZE(heap->keys);
    for (uint32_t e = graph->first[first_global]; e < graph->first[heap->roots.count]; e++) {
        PyObject *value = rc_heap_object(heap, graph->targets[e]);
        if ((PyType_Check(value) || PyFunction_Check(value) || PyModule_Check(value)) &&
            !rc_array_push_u32(&heap->library, graph->targets[e]))
            return rc_no_memory();
    }
    heap->roots.library = heap->library.items;
    heap->roots.library_count = heap->library.count;
    return true;
}

static bool finish(rc_walker *walk)
{
    rc_heap *heap = walk->heap;
    rc_status status = rc_builder_finish(&walk->builder, &heap->graph);
    if (status != RC_OK)
        return rc_ext_raise(status) != NULL;
    for (uint32_t e = 0; e < heap->graph.first[heap->graph.count]; e++)
        --*rc_walk_unexplained(walk, heap->graph.targets[e]);
    if (!anchor_array_cycles(walk) || !list_library_code(heap))
        return false;
    for (rc_node node = 0; node < heap->graph.count; node++)
        if (*rc_walk_unexplained(walk, node) > 0 && !rc_array_push_u32(&heap->anchors, node))
            return rc_no_memory();
    heap->roots.anchors = heap->anchors.items;
    heap->roots.anchor_count = heap->anchors.count;
    return PyErr_CheckSignals() == 0;
}

static void free_walker(rc_walker *walk)
{
    for (size_t i = 0; i < walk->folded.count; i++)
        Py_DECREF(((PyObject **)walk->folded.items)[i]);
    rc_array_free(&walk->folded);
    rc_array_free(&walk->unexplained);
    rc_array_free(&walk->spans);
    rc_array_free(&walk->to_describe);
    rc_array_free(&walk->object_arrays);
    rc_builder_free(&walk->builder);
    rc_table_free(&walk->kinds.special_types);
    rc_os_pages_close(walk->pages);
    free(walk);
}

bool rc_heap_walk(rc_heap *heap, const rc_walk_plan *plan)
{
    rc_walker *walk = calloc(1, sizeof *walk);
    if (!walk)
        return rc_no_memory();
    walk->heap = heap;
    walk->plan = plan;
    uint64_t shortages = rc_shortages(); /* a size that could not be asked for would count as 0 */
    bool may_read_pages = rc_os_pages_open(&walk->pages) != RC_ERR_NOMEM;
    heap->addresses = calloc(1, sizeof *heap->addresses);
    heap->keys = PyList_New(0);
    bool ok = (may_read_pages && heap->addresses && heap->keys) || rc_no_memory();
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(plan->special_types); i++)
        ok = rc_table_set(&walk->kinds.special_types,
                          (uintptr_t)PyList_GET_ITEM(plan->special_types, i), 0) ||
             rc_no_memory();

    ok = ok && rc_walk_add_roots(walk) && rc_walk_expand_and_describe(walk) &&
         rc_walk_add_unreached(walk) && rc_walk_expand_and_describe(walk);
    if (ok)
        rc_walk_explain_cut_references(walk);
    ok = ok && weigh_spans(walk) && finish(walk) && rc_ext_had_memory(shortages);
    free_walker(walk);
    return ok;
}
