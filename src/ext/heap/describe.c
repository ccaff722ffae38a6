/* Asking libraries' adapters for the references and buffers that Python can't see. */
#include "ext/heap/walker.h"

static bool add_described_reference(rc_walker *walk, rc_node from, PyObject *object)
{
    rc_node to = rc_addresses_get(walk->heap->addresses, (uintptr_t)object);
    if (to == RC_NOT_A_NODE || rc_is_permanent(object))
        return true;
    /* One that is new may be a wrapper made just now, of a type that nobody has listed. */
    if (to == RC_NO_NODE) {
        if ((to = rc_walk_add_node(walk, object, 0)) == RC_NO_NODE)
            return false;
        if (!rc_kind_of(&walk->kinds, object)->special && !rc_walk_ask_about(walk, to))
            return false;
    }
    return rc_builder_late_edge(&walk->builder, from, to) || rc_no_memory();
}

static bool add_described_buffer(rc_walker *walk, rc_node from, PyObject *buffer)
{
    int pool;
    unsigned long long start;
    unsigned long long bytes;
    if (!PyArg_Parse(buffer, "(iKK)", &pool, &start, &bytes))
        return false;
    rc_node node = rc_walk_add_node(walk, NULL, 0);
    return node != RC_NO_NODE &&
           (rc_builder_late_edge(&walk->builder, from, node) || rc_no_memory()) &&
           rc_walk_add_span(walk,
                            (rc_span){start, bytes, node, (int8_t)pool, RC_SPAN_DESCRIBED, false});
}

static bool describe(rc_walker *walk, rc_node node)
{
    PyObject *answer = PyObject_CallOneArg(walk->plan->describe, rc_heap_object(walk->heap, node));
    PyObject *references;
    PyObject *buffers;
    int excused;
    int held_unseen;
    bool ok = answer && PyArg_Parse(answer, "(O!O!pp)", &PyList_Type, &references, &PyList_Type,
                                    &buffers, &excused, &held_unseen);
    if (ok && held_unseen)
        ++*rc_walk_unexplained(walk, node);
    if (ok && excused)
        *rc_walk_unexplained(walk, node) = 0;
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(references); i++)
        ok = add_described_reference(walk, node, PyList_GET_ITEM(references, i));
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(buffers); i++)
        ok = add_described_buffer(walk, node, PyList_GET_ITEM(buffers, i));
    Py_XDECREF(answer);
    return ok;
}

bool rc_walk_expand_and_describe(rc_walker *walk)
{
    bool ok = rc_walk_expand(walk);
    while (ok && walk->to_describe.count > 0) {
        while (ok && walk->to_describe.count > 0)
            ok = describe(walk, ((rc_node *)walk->to_describe.items)[--walk->to_describe.count]);
        rc_kinds_forget(&walk->kinds);
        ok = ok && rc_walk_expand(walk);
    }
    return ok;
}
