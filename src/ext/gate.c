/* Sends Python's own allocations through the guard's gate: the large ones, which it takes from the
 * C heap, and the arenas that it cuts small objects from. */
#include "ext/ext.h"

#include "guard/gate.h"
#include "os/guard.h"

/* Frames are stacked in chunks that come from the arenas' source too, and are smaller than this. */
#define LEAST_ARENA_BYTES (256 * RC_KIB)

/* A smaller array is not worth a collection. */
#define LEAST_ARRAY_BYTES RC_MIB

/* Objects up to this size come from arenas. Other requests so small only keep records, such as
 * tracemalloc's of a pair, which would fail with them. */
#define MOST_SMALL_BYTES 512

/* A tuple of two, with the collector's header. */
#define PAIR_BYTES (sizeof(PyTupleObject) + 3 * sizeof(void *))

/* The hooks keep the context and the free() of what they wrap. So freeing costs nothing more, and
 * a thread that allocates while they are being swapped in gets a matching pair. */
static PyMemAllocatorEx heap, objects;
static PyObjectArenaAllocator arenas;

/* Without an arena, Python asks the C heap for the one object instead. That has to fail too. */
static _Atomic uint64_t refused_thread;
static _Atomic uint64_t spared_thread; /* whose next object is to fail in a pair's place */
static bool heard_probe;
static bool gates_zeros;

/* Set while an array that was admitted is on its way through Python's allocator. */
static _Thread_local bool array_is_admitted;

static PyObject *relief; /* a callable that comes before each collection, or NULL */

static bool admits(size_t bytes)
{
    return (bytes >= LEAST_ARRAY_BYTES && array_is_admitted) || rc_gate_admits(bytes, NULL);
}

static bool follows_refused_arena(void)
{
    uint64_t thread = atomic_load_explicit(&refused_thread, memory_order_relaxed);
    if (!thread || thread != rc_os_thread_id())
        return false;
    refused_thread = 0;
    return true;
}

static void *refuse_once(void *context, size_t bytes)
{
    PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &objects);
    return spared_thread == rc_os_thread_id() ? NULL : objects.malloc(context, bytes);
}

/* CPython crashes if it has made an iterator over a dict's items and can't get the pair that goes
 * with it. The object after a pair is never that one, as the iterator would come between them. */
static void refuse_next_object(void)
{
    spared_thread = rc_os_thread_id();
    PyMemAllocatorEx current;
    PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &current);
    if (current.malloc == refuse_once)
        return;
    objects = current;
    current.malloc = refuse_once;
    PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &current);
}

static void *gated_malloc(void *context, size_t bytes)
{
    if (bytes == PY_SSIZE_T_MAX) {
        heard_probe = true;
        return NULL;
    }
    if (!follows_refused_arena())
        return bytes <= MOST_SMALL_BYTES || admits(bytes) ? heap.malloc(context, bytes) : NULL;
    if (bytes != PAIR_BYTES)
        return NULL;
    refuse_next_object();
    return heap.malloc(context, bytes);
}

static void *gated_calloc(void *context, size_t count, size_t bytes)
{
    bool refused = follows_refused_arena() || (gates_zeros && !admits(count * bytes));
    return refused ? NULL : heap.calloc(context, count, bytes);
}

static void *gated_realloc(void *context, void *block, size_t bytes)
{
    /* Only Python's plain allocator has no context, and only its blocks are sure to be malloc's. */
    uint64_t more_bytes =
        context ? rc_min(bytes, RC_MIB) : rc_excess(bytes, rc_os_block_bytes(block));
    return !more_bytes || rc_gate_admits(more_bytes, NULL) ? heap.realloc(context, block, bytes)
                                                           : NULL;
}

static void *gated_arena(void *context, size_t bytes)
{
    if (bytes < LEAST_ARENA_BYTES || rc_gate_admits(bytes, NULL))
        return arenas.alloc(context, bytes);
    refused_thread = rc_os_thread_id();
    return NULL;
}

/* A tracer may have wrapped the hooks since, or dropped them as it put back what it had found. */
static bool heap_is_gated(void)
{
    heard_probe = false;
    if (heap.malloc)
        PyMem_RawFree(PyMem_RawMalloc(PY_SSIZE_T_MAX));
    return heard_probe;
}

static void hook_heap(bool hooked)
{
    PyMemAllocatorEx current;
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &current);
    if (current.malloc == gated_malloc) {
        if (!hooked)
            PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &heap);
    } else if (hooked && !heap_is_gated()) {
        heap = current;
        gates_zeros = rc_os_calloc_takes_memory();
        PyMemAllocatorEx gated = {heap.ctx, gated_malloc, gated_calloc, gated_realloc, heap.free};
        PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &gated);
    }
}

static void hook_arenas(bool hooked)
{
    PyObjectArenaAllocator current;
    PyObject_GetArenaAllocator(&current);
    if (!hooked && current.alloc == gated_arena) {
        PyObject_SetArenaAllocator(&arenas);
        arenas.alloc = NULL;
    } else if (hooked && !arenas.alloc) {
        arenas = current;
        current.alloc = gated_arena;
        PyObject_SetArenaAllocator(&current);
    }
}

static PyObject *gate_python(PyObject *Py_UNUSED(module), PyObject *hooked)
{
    hook_heap(hooked == Py_True);
    hook_arenas(hooked == Py_True);
    Py_RETURN_NONE;
}

/* Not for Python's own allocator, whose callers may be halfway through changing a container. */
static void collect_garbage(void)
{
    PyGILState_STATE lock = PyGILState_Ensure();
    if (relief && !PyErr_Occurred()) {
        PyObject *result = PyObject_CallNoArgs(relief);
        if (!result && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
            PyErr_SetInterrupt(); /* an allocator can't raise it */
        PyErr_Clear();
        Py_XDECREF(result);
    }
    PyGC_Collect();
    PyGILState_Release(lock);
}

/* NumPy 2.5 takes its arrays from Python's allocator, where garbage can't be collected first. */
static void *array_malloc(size_t bytes)
{
    if (bytes < LEAST_ARRAY_BYTES)
        return PyMem_RawMalloc(bytes);
    array_is_admitted = rc_gate_admits(bytes, collect_garbage);
    void *block = array_is_admitted ? PyMem_RawMalloc(bytes) : NULL;
    array_is_admitted = false;
    return block;
}

static void *array_calloc(size_t count, size_t bytes)
{
    if (!gates_zeros || count * bytes < LEAST_ARRAY_BYTES)
        return PyMem_RawCalloc(count, bytes);
    array_is_admitted = rc_gate_admits(count * bytes, collect_garbage);
    void *block = array_is_admitted ? PyMem_RawCalloc(count, bytes) : NULL;
    array_is_admitted = false;
    return block;
}

static PyObject *gate_library(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *library;
    int hooked;
    if (!PyArg_ParseTuple(args, "sp:gate_library", &library, &hooked))
        return NULL;
    rc_gate_hook_library(library, hooked, collect_garbage);
    rc_os_redirect_import(library, "PyMem_RawMalloc",
                          (rc_os_function)(hooked ? array_malloc : PyMem_RawMalloc));
    rc_os_redirect_import(library, "PyMem_RawCalloc",
                          (rc_os_function)(hooked ? array_calloc : PyMem_RawCalloc));
    Py_RETURN_NONE;
}

static PyObject *gate_mappings(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *library;
    int hooked;
    if (!PyArg_ParseTuple(args, "sp:gate_mappings", &library, &hooked))
        return NULL;
    rc_gate_hook_mappings(library, hooked);
    Py_RETURN_NONE;
}

static PyObject *gate_relief(PyObject *Py_UNUSED(module), PyObject *callable)
{
    Py_XSETREF(relief, Py_NewRef(callable));
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"gate_mappings", gate_mappings, METH_VARARGS, NULL},
    {"gate_relief", gate_relief, METH_O, NULL},
    {"gate_python", gate_python, METH_O, NULL},
    {"gate_library", gate_library, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_gate(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
