/* One Python object: what it refers to, and the memory that is its own.
 * All is read from its C structure, so none of the user's code runs and no Python code does. */
#ifndef RC_EXT_HEAP_OBJECTS_H
#define RC_EXT_HEAP_OBJECTS_H

#include "ext/ext.h"

#include "base/table.h"
#include "graph/spans.h"

typedef enum {
    RC_SHAPE_PLAIN,
    RC_SHAPE_INT,
    RC_SHAPE_STR,
    RC_SHAPE_BYTES,
    RC_SHAPE_LIST,
    RC_SHAPE_DICT,
    RC_SHAPE_SIZED, /* a standard container whose own __sizeof__ is C */
    RC_SHAPE_NDARRAY,
    RC_SHAPE_BYTEARRAY,
    RC_SHAPE_EXPORTER /* mmap and ctypes, whose memory is what the buffer protocol gives */
} rc_shape;

typedef struct {
    PyTypeObject *type;
    rc_shape shape;
    PyTypeObject *base; /* the built-in type that gave it the shape */
    PyCFunction size_of;
    size_t fixed_bytes; /* with the headers that come before the object */
    bool collected;     /* the garbage collector knows its kind */
    bool generator;     /* or a coroutine: it has a frame inside it */
    bool special;       /* an adapter can say more about it */
} rc_kind;

enum { RC_KINDS_CACHED = 1024 };

/* Starts as {0}. */
typedef struct {
    rc_table special_types;
    rc_kind cache[RC_KINDS_CACHED];
} rc_kinds;

void rc_kinds_classify(const rc_kinds *kinds, PyTypeObject *type, rc_kind *out);

/* Call after any Python code has run: the cache holds no reference to its types. */
void rc_kinds_forget(rc_kinds *kinds);

/* The result is good until the next call. */
static inline const rc_kind *rc_kind_of(rc_kinds *kinds, PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    rc_kind *kind = &kinds->cache[((uintptr_t)type >> 4) % RC_KINDS_CACHED];
    if (kind->type != type)
        rc_kinds_classify(kinds, type, kind);
    return kind;
}

static inline bool rc_kind_has_references(const rc_kind *kind)
{
    return kind->collected || kind->shape == RC_SHAPE_NDARRAY;
}

/* As tp_traverse, and also the references that it leaves out. */
int rc_object_traverse(const rc_kind *kind, PyObject *object, visitproc visit, void *context);

/* Whether it holds other objects where the garbage collector doesn't look. */
bool rc_object_is_object_array(const rc_kind *kind, PyObject *object);

/* Whether it is an array of records, whose fields only NumPy can tell. */
bool rc_object_is_record_array(const rc_kind *kind, PyObject *object);

typedef struct {
    uint64_t bytes;         /* of the object itself */
    uint64_t annex_bytes;   /* of the block that has a container's items */
    uint64_t annex_address; /* where that is, as nearly as is known */
    rc_span span;           /* a buffer large enough to matter, which others may point into */
} rc_footprint;

/* `references` is how many rc_object_traverse visited. */
void rc_object_measure(const rc_kind *kind, PyObject *object, size_t references, rc_footprint *out);

#endif
