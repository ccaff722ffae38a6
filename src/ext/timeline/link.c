#include "ext/timeline/link.h"

#include "base/array.h"
#include "base/table.h"

/* All of this is used under the interpreter's lock. */
static size_t users;
static rc_array watched;         /* each object, or NULL after its end */
static rc_table by_address;      /* into `watched` */
static destructor class_dealloc; /* what a class statement gives; it goes on to its base's */

static struct hook {
    PyTypeObject *type;
    destructor original; /* stays, as a type that was made meanwhile has inherited the wrapper */
} array_hook, tensor_hook;

static PyObject **watch_of(PyObject *object)
{
    uint32_t watch = rc_table_get(&by_address, (uintptr_t)object);
    return watch == RC_TABLE_ABSENT ? NULL : (PyObject **)watched.items + watch;
}

static void end(const struct hook *hook, PyObject *object)
{
    PyObject **watch = watch_of(object);
    if (watch)
        *watch = NULL;
    hook->original(object);
}

static void end_array(PyObject *object)
{
    end(&array_hook, object);
}

static void end_tensor(PyObject *object)
{
    end(&tensor_hook, object);
}

/* Whether the end of each object of this sort is sure to come through our wrapper. */
static bool wrap(rc_sort sort)
{
    struct hook *hook = sort.name == RC_SORT_ARRAY ? &array_hook : &tensor_hook;
    destructor wrapper = sort.name == RC_SORT_ARRAY ? end_array : end_tensor;
    PyTypeObject *type = sort.type;
    while (type->tp_dealloc == class_dealloc)
        type = type->tp_base;
    if (type != sort.base || type->tp_flags & Py_TPFLAGS_HEAPTYPE)
        return false;
    if (!hook->type)
        *hook = (struct hook){type, type->tp_dealloc};
    if (type == hook->type && type->tp_dealloc == hook->original)
        type->tp_dealloc = wrapper;
    return type->tp_dealloc == wrapper;
}

static void unwrap(const struct hook *hook, destructor wrapper)
{
    if (hook->type && hook->type->tp_dealloc == wrapper)
        hook->type->tp_dealloc = hook->original;
}

bool rc_links_open(void)
{
    if (!class_dealloc) {
        PyObject *made = PyObject_CallFunction((PyObject *)&PyType_Type, "s(){}", "probe");
        if (!made)
            return false;
        class_dealloc = ((PyTypeObject *)made)->tp_dealloc; /* it stays, or it would be garbage */
    }
    users++;
    return true;
}

void rc_links_close(void)
{
    if (--users > 0)
        return;
    unwrap(&array_hook, end_array);
    unwrap(&tensor_hook, end_tensor);
    rc_array_free(&watched);
    rc_table_free(&by_address);
}

static rc_link watch(PyObject *object)
{
    PyObject **known = watch_of(object);
    if (known && *known)
        return (rc_link){NULL, (uint32_t)(known - (PyObject **)watched.items), RC_LINK_WATCHED};
    uint32_t index = (uint32_t)watched.count;
    if (!rc_array_reserve(&watched, 1, sizeof(PyObject *)) ||
        !rc_table_set(&by_address, (uintptr_t)object, index))
        return (rc_link){0};
    ((PyObject **)watched.items)[watched.count++] = object;
    return (rc_link){NULL, index, RC_LINK_WATCHED};
}

rc_link rc_link_to(rc_sorts *sorts, PyObject *object)
{
    rc_sort sort = rc_sort_of(sorts, object);
    if (sort.name == RC_SORT_ARRAY || sort.name == RC_SORT_TENSOR)
        return wrap(sort) ? watch(object) : (rc_link){0};
    if (sort.name == RC_SORT_CONSTANT && rc_constant_is_plain(object))
        return (rc_link){Py_NewRef(object), 0, RC_LINK_HELD};
    PyObject *weak = PyType_SUPPORTS_WEAKREFS(sort.type) ? PyWeakref_NewRef(object, NULL) : NULL;
    if (weak)
        return (rc_link){weak, 0, RC_LINK_WEAK};
    rc_ext_forgive();
    return (rc_link){0};
}

PyObject *rc_link_target(const rc_link *link)
{
    PyObject *target = link->object;
    if (link->kind == RC_LINK_WEAK)
        target = ((PyWeakReference *)link->object)->wr_object;
    else if (link->kind == RC_LINK_WATCHED)
        target = ((PyObject **)watched.items)[link->watch];
    bool cleared = link->kind == RC_LINK_WEAK && target == Py_None;
    return target && !cleared && Py_REFCNT(target) > 0 ? target : NULL;
}

void rc_link_drop(rc_link *link)
{
    Py_XDECREF(link->object);
    *link = (rc_link){0};
}
