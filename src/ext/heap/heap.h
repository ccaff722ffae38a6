/* A snapshot of the Python heap as a graph. walk.c takes it, and the other files here query it.
 *
 * Nodes are roots, then objects and libraries' buffers. The snapshot holds a reference to each
 * object, so it stays sound whatever other threads do. An object with more references than the
 * walk could find is held by native code, and is an anchor. */
#ifndef RC_EXT_HEAP_HEAP_H
#define RC_EXT_HEAP_HEAP_H

#include "ext/ext.h"

#include "graph/addresses.h"
#include "graph/paths.h"
#include "graph/spans.h"
#include "meter/pages.h"

typedef struct {
    uint64_t host;
    uint64_t gpu;
} rc_bytes;

static inline void rc_bytes_add(rc_bytes *total, rc_bytes more)
{
    total->host += more.host;
    total->gpu += more.gpu;
}

/* What doesn't fit a node's small size: buffers, and GPU memory. */
typedef struct {
    rc_node node;
    rc_bytes bytes;
} rc_load;

typedef struct {
    PyObject_HEAD
    rc_array objects; /* PyObject * by node; NULL for a root or a buffer */
    rc_array sizes;   /* uint32_t by node: bytes of RAM */
    rc_array loads;
    rc_array anchors;
    rc_array library;
    rc_addresses *addresses; /* NULL once closed */
    rc_graph graph;
    rc_roots roots;
    PyObject *keys;   /* a list: the key of each root that is a namespace's entry */
    rc_forest forest; /* from the roots; grown when first needed */
} rc_heap;

/* An object with only one reference can be counted as part of its holder, which is much quicker
 * and changes no owner. A path would skip it, though, and a census miss it. */
typedef enum { RC_FOLD_NOTHING, RC_FOLD_LEAVES, RC_FOLD_ALL } rc_folding;

/* python/reclaim/_core.pyi explains these. */
typedef struct {
    PyObject *groups;
    Py_ssize_t named;
    PyObject *namespaces;
    PyObject *cut;
    PyObject *in_frames;
    PyObject *special_types;
    PyObject *describe;
    rc_folding folding;
    rc_page_set *earlier;          /* if not NULL, only bytes on other pages count */
    unsigned long long most_bytes; /* that the snapshot may take, or 0 */
} rc_walk_plan;

/* Fills a heap that starts as zeros. False: an exception is set. */
bool rc_heap_walk(rc_heap *heap, const rc_walk_plan *plan);

/* Helpers for the queries. Each returns NULL or false with an exception set. */

static inline PyObject *rc_heap_object(const rc_heap *heap, rc_node node)
{
    return ((PyObject **)heap->objects.items)[node];
}

bool rc_heap_is_open(const rc_heap *heap);
rc_node rc_heap_node(rc_heap *heap, PyObject *object); /* RC_NO_NODE, and no exception, if none */
const rc_forest *rc_heap_forest(rc_heap *heap);

/* Calls `add` with every size that a node has, which may be several or none. */
void rc_heap_each_size(const rc_heap *heap, void (*add)(void *, rc_node, rc_bytes), void *context);

/* (root, objects): the root that a path starts from or else -1, and the objects along it. */
PyObject *rc_heap_path(const rc_heap *heap, const rc_node *nodes, size_t count);

/* The same for the path from the roots to a reached node. */
PyObject *rc_heap_path_to(rc_heap *heap, rc_node node);

/* The methods of Heap */

PyObject *rc_heap_owners(PyObject *self, PyObject *args);
PyObject *rc_heap_total(PyObject *self, PyObject *none);
PyObject *rc_heap_freed_by(PyObject *self, PyObject *objects);
PyObject *rc_heap_paths(PyObject *self, PyObject *args);
PyObject *rc_heap_shortest_path(PyObject *self, PyObject *object);
PyObject *rc_heap_trace(PyObject *self, PyObject *args);
PyObject *rc_heap_census(PyObject *self, PyObject *parts);
PyObject *rc_heap_instances(PyObject *self, PyObject *type);
PyObject *rc_heap_cycles(PyObject *self, PyObject *none);

#endif
