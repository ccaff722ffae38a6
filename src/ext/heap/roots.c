/* Where the walk starts: the roots, and afterwards all that they didn't reach. */
#include "ext/heap/walker.h"

static int explain(PyObject *object, void *context)
{
    rc_walker *walk = context;
    rc_node node = rc_addresses_get(walk->heap->addresses, (uintptr_t)object);
    if (node < RC_NOT_A_NODE)
        --*rc_walk_unexplained(walk, node);
    return 0;
}

static bool ignore_all(rc_walker *walk, PyObject *list)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if (!rc_walk_ignore(walk, PyList_GET_ITEM(list, i)))
            return false;
    return rc_walk_ignore(walk, list);
}

/* A root is never folded into, so that no Python code runs while its dict is being read. */
static bool add_root_edge(rc_walker *walk, PyObject *object)
{
    rc_node node = rc_addresses_get(walk->heap->addresses, (uintptr_t)object);
    if (node == RC_NOT_A_NODE || rc_is_permanent(object))
        return true;
    if (node == RC_NO_NODE &&
        (node = rc_walk_add_node(walk, object, Py_REFCNT(object))) == RC_NO_NODE)
        return false;
    return rc_builder_edge(&walk->builder, node) || rc_no_memory();
}

static bool add_namespace(rc_walker *walk, Py_ssize_t index)
{
    PyObject *key;
    PyObject *value;
    PyObject *dict = PyList_GET_ITEM(walk->plan->namespaces, index);
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        PyObject *name = PyUnicode_CheckExact(key) ? key : Py_None;
        if (PyList_Append(walk->heap->keys, name) < 0 || !rc_walk_begin_node(walk) ||
            !add_root_edge(walk, value))
            return false;
    }
    return true;
}

bool rc_walk_add_roots(rc_walker *walk)
{
    const rc_walk_plan *plan = walk->plan;
    Py_ssize_t count = PyList_GET_SIZE(plan->groups);
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(plan->namespaces); i++)
        count += PyDict_GET_SIZE(PyList_GET_ITEM(plan->namespaces, i));
    walk->heap->roots = (rc_roots){.named = (uint32_t)plan->named, .count = (uint32_t)count};
    bool ok = ignore_all(walk, plan->groups) && ignore_all(walk, plan->namespaces) &&
              ignore_all(walk, plan->cut) && rc_walk_ignore(walk, plan->in_frames) &&
              rc_walk_ignore(walk, walk->heap->keys);
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = rc_walk_add_node(walk, NULL, 0) != RC_NO_NODE;
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(plan->groups); i++) {
        PyObject *group = PyList_GET_ITEM(plan->groups, i);
        ok = rc_walk_begin_node(walk);
        for (Py_ssize_t j = 0; ok && j < PyTuple_GET_SIZE(group); j++)
            ok = add_root_edge(walk, PyTuple_GET_ITEM(group, j));
    }
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(plan->namespaces); i++)
        ok = add_namespace(walk, i);
    return ok;
}

/* References that exist, but that the roots stand for or that are our own. */
void rc_walk_explain_cut_references(rc_walker *walk)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(walk->plan->cut); i++) {
        PyObject *holder = PyList_GET_ITEM(walk->plan->cut, i);
        if (PyObject_IS_GC(holder))
            Py_TYPE(holder)->tp_traverse(holder, explain, walk);
    }
    for (int twice = 0; twice < 2; twice++) /* the list's reference, and the running frame's */
        PyList_Type.tp_traverse(walk->plan->in_frames, explain, walk);
}

/* Another thread may be building a tuple, and resizing one fails unless it has the only reference.
 * So before any Python code runs, we let go of the tuples that nothing else is known to hold. */
static bool release_unfinished(rc_walker *walk, rc_node first_node, size_t first_edge)
{
    rc_heap *heap = walk->heap;
    size_t count = heap->objects.count - first_node;
    bool *held = calloc(count + 1, sizeof *held);
    const rc_node *targets = walk->builder.targets.items;
    for (size_t e = first_edge; held && e < walk->builder.targets.count; e++)
        if (targets[e] >= first_node)
            held[targets[e] - first_node] = true;
    bool ok = held || rc_no_memory();
    for (size_t i = 0; ok && i < count; i++) {
        PyObject **object = (PyObject **)heap->objects.items + first_node + i;
        if (!held[i] && PyTuple_CheckExact(*object) && Py_REFCNT(*object) == 2) {
            ok = rc_walk_ignore(walk, *object);
            Py_CLEAR(*object);
        }
    }
    free(held);
    return ok;
}

/* The object that a question is about may be one that neither the walk nor the collector finds. */
static bool add_cut_items(rc_walker *walk)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(walk->plan->cut); i++) {
        PyObject *list = PyList_GET_ITEM(walk->plan->cut, i);
        for (Py_ssize_t j = 0; PyList_Check(list) && j < PyList_GET_SIZE(list); j++) {
            PyObject *item = PyList_GET_ITEM(list, j);
            if (rc_addresses_get(walk->heap->addresses, (uintptr_t)item) == RC_NO_NODE &&
                rc_walk_add_node(walk, item, Py_REFCNT(item)) == RC_NO_NODE)
                return false;
        }
    }
    return true;
}

/* What no root reaches: garbage, and what only native code holds. An adapter may know the native
 * holder of a function, so those are described. */
bool rc_walk_add_unreached(rc_walker *walk)
{
    PyObject *all = rc_ext_tracked_objects();
    rc_kinds_forget(&walk->kinds);
    rc_node first_node = (rc_node)walk->heap->objects.count;
    size_t first_edge = walk->builder.targets.count;
    bool ok = all != NULL;
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(all); i++) {
        PyObject *object = PyList_GET_ITEM(all, i);
        if (rc_addresses_get(walk->heap->addresses, (uintptr_t)object) != RC_NO_NODE)
            continue;
        rc_node node = rc_walk_add_node(walk, object, Py_REFCNT(object) - 1);
        ok = node != RC_NO_NODE && (!PyFunction_Check(object) || rc_walk_ask_about(walk, node));
    }
    Py_XDECREF(all);
    return ok && add_cut_items(walk) && rc_walk_expand(walk) &&
           release_unfinished(walk, first_node, first_edge);
}
