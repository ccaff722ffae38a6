/* The state of a walk, shared by its stages. Python code runs only between one object's traversal
 * and the next. A function that returns false or RC_NO_NODE has set an exception. */
#ifndef RC_EXT_HEAP_WALKER_H
#define RC_EXT_HEAP_WALKER_H

#include "ext/heap/heap.h"
#include "ext/heap/objects.h"

/* Python 3.11 starts its static objects above this too. */
enum { RC_IMMORTAL_REFERENCES = 1 << 29 };

typedef struct {
    rc_heap *heap;
    const rc_walk_plan *plan;
    rc_graph_builder builder;
    rc_array unexplained; /* int32_t by node: its reference count, less the references found */
    rc_array folded;      /* objects that are waiting to be counted as part of `current` */
    rc_array spans;
    rc_array to_describe;
    rc_array object_arrays;
    rc_os_pages *pages; /* NULL where the system doesn't tell */
    rc_node current;
    size_t references; /* of the object being traversed */
    size_t until_pause;
    rc_kinds kinds;
} rc_walker;

static inline bool rc_no_memory(void)
{
    PyErr_NoMemory();
    return false;
}

static inline int32_t *rc_walk_unexplained(const rc_walker *walk, rc_node node)
{
    return (int32_t *)walk->unexplained.items + node;
}

static inline bool rc_walk_ask_about(rc_walker *walk, rc_node node)
{
    return rc_array_push_u32(&walk->to_describe, node) || rc_no_memory();
}

/* Nothing can free it. That goes for the dead too: early releases of Python 3.12 visit those on
 * asyncio's free list, and taking a reference to one would free it a second time. */
static inline bool rc_is_permanent(PyObject *object)
{
    Py_ssize_t references = Py_REFCNT(object);
    return references >= RC_IMMORTAL_REFERENCES || references == 0 || object == Py_None ||
           PyBool_Check(object);
}

/* expand.c: following references */

/* `object` is NULL for a root or a buffer. `references` is how many are to be explained. */
rc_node rc_walk_add_node(rc_walker *walk, PyObject *object, Py_ssize_t references);

/* Marks an object as seen, and as no node. */
bool rc_walk_ignore(rc_walker *walk, PyObject *object);
bool rc_walk_add_load(rc_heap *heap, rc_node node, rc_bytes bytes);
bool rc_walk_add_span(rc_walker *walk, rc_span span);

/* The part of a range that is resident, and newer than the plan's `earlier`. */
uint64_t rc_walk_counted_bytes(const rc_walker *walk, uint64_t address, uint64_t bytes);
bool rc_walk_pause_if_due(rc_walker *walk);
bool rc_walk_begin_node(rc_walker *walk);
bool rc_walk_expand(rc_walker *walk);

/* roots.c: where the walk starts */

bool rc_walk_add_roots(rc_walker *walk);
bool rc_walk_add_unreached(rc_walker *walk);
void rc_walk_explain_cut_references(rc_walker *walk);

/* describe.c: what adapters know */

bool rc_walk_expand_and_describe(rc_walker *walk);

#endif
