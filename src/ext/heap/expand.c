/* Following each object's references, and adding up its bytes. */
#include "ext/heap/walker.h"

enum {
    OBJECTS_PER_PAUSE = 1 << 16, /* for Ctrl-C */
    BYTES_PER_NODE = 64,         /* with what the queries need */
    RESIDENCY_LEAST_BYTES = 64 << 10,
    LOOK_AHEAD = 6,
    MOST_PREFETCHES = 16
};

static bool push_object(rc_array *array, PyObject *object)
{
    PyObject **item = (PyObject **)rc_array_push(array, sizeof(PyObject *));
    if (item)
        *item = Py_XNewRef(object);
    return item != NULL;
}

rc_node rc_walk_add_node(rc_walker *walk, PyObject *object, Py_ssize_t references)
{
    rc_heap *heap = walk->heap;
    size_t node = heap->objects.count;
    if (node >= RC_MOST_NODES) {
        rc_ext_raise(RC_ERR_LIMIT);
        return RC_NO_NODE;
    }
    if (rc_array_push_u32(&heap->sizes, 0) &&
        rc_array_push_u32(&walk->unexplained,
                          (uint32_t)Py_MIN(references, RC_IMMORTAL_REFERENCES)) &&
        push_object(&heap->objects, object) &&
        (!object || rc_addresses_set(heap->addresses, (uintptr_t)object, (rc_node)node)))
        return (rc_node)node;
    PyErr_NoMemory();
    return RC_NO_NODE;
}

bool rc_walk_ignore(rc_walker *walk, PyObject *object)
{
    return rc_addresses_set(walk->heap->addresses, (uintptr_t)object, RC_NOT_A_NODE) ||
           rc_no_memory();
}

/* Sizes */

bool rc_walk_add_load(rc_heap *heap, rc_node node, rc_bytes bytes)
{
    rc_load *load = rc_array_push(&heap->loads, sizeof *load);
    if (load)
        *load = (rc_load){node, bytes};
    return load || rc_no_memory();
}

bool rc_walk_add_span(rc_walker *walk, rc_span span)
{
    rc_span *added = rc_array_push(&walk->spans, sizeof *added);
    if (added)
        *added = span;
    return added || rc_no_memory();
}

uint64_t rc_walk_counted_bytes(const rc_walker *walk, uint64_t address, uint64_t bytes)
{
    rc_page_set *earlier = walk->plan->earlier;
    if (bytes >= RESIDENCY_LEAST_BYTES)
        return rc_pages_count(walk->pages, earlier, address, bytes);
    return earlier && rc_page_set_has(earlier, address) ? 0 : bytes;
}

static bool add_footprint(rc_walker *walk, PyObject *object, const rc_footprint *footprint)
{
    uint64_t bytes = rc_walk_counted_bytes(walk, (uintptr_t)object, footprint->bytes);
    if (footprint->annex_address)
        bytes += rc_walk_counted_bytes(walk, footprint->annex_address, footprint->annex_bytes);
    else if (bytes > 0)
        bytes += footprint->annex_bytes;
    uint32_t *size = (uint32_t *)walk->heap->sizes.items + walk->current;
    if (bytes > UINT32_MAX - *size) {
        bytes += *size;
        *size = 0;
        return rc_walk_add_load(walk->heap, walk->current, (rc_bytes){bytes, 0});
    }
    *size += (uint32_t)bytes;
    return true;
}

/* The walk */

/* 1 if the object now counts as part of the current node, 0 if it needs its own, -1 on error. */
static int try_to_fold(rc_walker *walk, PyObject *object)
{
    rc_folding folding = walk->plan->folding;
    if (Py_REFCNT(object) != 1 || folding == RC_FOLD_NOTHING)
        return 0;
    const rc_kind *kind = rc_kind_of(&walk->kinds, object);
    if (kind->special || kind->shape >= RC_SHAPE_NDARRAY)
        return 0;
    if (rc_kind_has_references(kind)) {
        if (folding != RC_FOLD_ALL)
            return 0;
        /* Only a tracked object could be met again, by the sweep. */
        bool marked = !PyObject_GC_IsTracked(object) || rc_walk_ignore(walk, object);
        return marked && (push_object(&walk->folded, object) || rc_no_memory()) ? 1 : -1;
    }
    rc_footprint footprint;
    rc_object_measure(kind, object, 0, &footprint);
    if (footprint.span.bytes > 0)
        return 0;
    return add_footprint(walk, object, &footprint) ? 1 : -1;
}

static bool is_within_budget(const rc_walker *walk)
{
    uint64_t bytes = walk->heap->objects.count * BYTES_PER_NODE +
                     walk->builder.targets.count * sizeof(rc_node) +
                     walk->folded.count * sizeof(PyObject *);
    return !walk->plan->most_bytes || bytes <= walk->plan->most_bytes || rc_no_memory();
}

static int visit(PyObject *object, void *context)
{
    rc_walker *walk = context;
    if (++walk->references % OBJECTS_PER_PAUSE == 0 && !is_within_budget(walk))
        return -1;
    rc_node node = rc_addresses_get(walk->heap->addresses, (uintptr_t)object);
    if (node == RC_NO_NODE) {
        int folded = rc_is_permanent(object) ? 1 : try_to_fold(walk, object);
        if (folded != 0)
            return folded < 0 ? -1 : 0;
        if ((node = rc_walk_add_node(walk, object, Py_REFCNT(object))) == RC_NO_NODE)
            return -1;
    }
    return node == RC_NOT_A_NODE || rc_builder_edge(&walk->builder, node) || rc_no_memory() ? 0
                                                                                            : -1;
}

bool rc_walk_pause_if_due(rc_walker *walk)
{
    if (walk->until_pause-- > 0)
        return true;
    walk->until_pause = OBJECTS_PER_PAUSE;
    rc_kinds_forget(&walk->kinds);
    return is_within_budget(walk) && PyErr_CheckSignals() == 0;
}

static bool take_in(rc_walker *walk, PyObject *object)
{
    if (!rc_walk_pause_if_due(walk))
        return false;
    const rc_kind kind = *rc_kind_of(&walk->kinds, object);
    walk->references = 0;
    if (rc_kind_has_references(&kind) && rc_object_traverse(&kind, object, visit, walk) != 0)
        return false;
    if ((kind.special || rc_object_is_record_array(&kind, object)) &&
        !rc_walk_ask_about(walk, walk->current))
        return false;
    if (rc_object_is_object_array(&kind, object) &&
        !rc_array_push_u32(&walk->object_arrays, walk->current))
        return rc_no_memory();
    rc_footprint footprint;
    rc_object_measure(&kind, object, walk->references, &footprint);
    footprint.span.node = walk->current;
    return add_footprint(walk, object, &footprint) &&
           (footprint.span.bytes == 0 || rc_walk_add_span(walk, footprint.span));
}

bool rc_walk_begin_node(rc_walker *walk)
{
    walk->current = (rc_node)walk->builder.first.count;
    return rc_builder_next_node(&walk->builder) || rc_no_memory();
}

static bool take_in_folded(rc_walker *walk)
{
    bool ok = true;
    while (ok && walk->folded.count > 0) {
        PyObject *object = ((PyObject **)walk->folded.items)[--walk->folded.count];
        ok = take_in(walk, object);
        if (Py_REFCNT(object) == 1) /* a signal handler let go of it, and its finalizer will run */
            walk->until_pause = 0;
        Py_DECREF(object);
    }
    return ok;
}

static int prefetch_slot(PyObject *object, void *context)
{
    rc_walker *walk = context;
    rc_addresses_prefetch(walk->heap->addresses, (uintptr_t)object);
    return ++walk->references == MOST_PREFETCHES;
}

/* In a heap whose links lead anywhere, each lookup misses the cache. This starts those of a node
 * whose turn is about to come, so that the misses overlap. */
static void look_ahead(rc_walker *walk)
{
    size_t ahead = (size_t)walk->current + LOOK_AHEAD;
    PyObject *object =
        ahead < walk->heap->objects.count ? rc_heap_object(walk->heap, (rc_node)ahead) : NULL;
    walk->references = 0;
    if (object && PyObject_IS_GC(object))
        Py_TYPE(object)->tp_traverse(object, prefetch_slot, walk);
}

/* The nodes are their own queue: each is expanded in the order that it was found. */
bool rc_walk_expand(rc_walker *walk)
{
    while (walk->builder.first.count < walk->heap->objects.count) {
        if (!rc_walk_begin_node(walk))
            return false;
        look_ahead(walk);
        PyObject *object = rc_heap_object(walk->heap, walk->current);
        if (object && !(take_in(walk, object) && take_in_folded(walk)))
            return false;
    }
    return true;
}
