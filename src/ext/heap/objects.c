#include "ext/heap/objects.h"

#include "ext/heap/frames.h"
#include "ext/numpy_layout.h"

#if PY_VERSION_HEX < 0x030c0000
#define Py_TPFLAGS_PREHEADER Py_TPFLAGS_MANAGED_DICT
#endif

enum {
    SPAN_LEAST_BYTES = 1024,
    SMALL_BLOCK_BYTES = 512, /* Python's allocator takes up to this, in steps of 16 bytes */
    WORD = sizeof(void *)
};

static const struct {
    const char *name;
    rc_shape shape;
} shapes[] = {
    {"int", RC_SHAPE_INT},
    {"str", RC_SHAPE_STR},
    {"bytes", RC_SHAPE_BYTES},
    {"list", RC_SHAPE_LIST},
    {"dict", RC_SHAPE_DICT},
    {"collections.OrderedDict", RC_SHAPE_DICT},
    {"set", RC_SHAPE_SIZED},
    {"frozenset", RC_SHAPE_SIZED},
    {"collections.deque", RC_SHAPE_SIZED},
    {"array.array", RC_SHAPE_SIZED},
    {"_io.BytesIO", RC_SHAPE_SIZED},
    {"numpy.ndarray", RC_SHAPE_NDARRAY},
    {"bytearray", RC_SHAPE_BYTEARRAY},
    {"mmap.mmap", RC_SHAPE_EXPORTER},
    {"_ctypes._CData", RC_SHAPE_EXPORTER},
};

static PyCFunction find_size_of(const PyTypeObject *type)
{
    for (const PyMethodDef *method = type->tp_methods; method && method->ml_name; method++)
        if (strcmp(method->ml_name, "__sizeof__") == 0 && method->ml_flags == METH_NOARGS)
            return method->ml_meth;
    return NULL;
}

void rc_kinds_classify(const rc_kinds *kinds, PyTypeObject *type, rc_kind *out)
{
    *out = (rc_kind){.type = type, .collected = PyType_IS_GC(type) && type->tp_traverse};
    out->generator = type == &PyGen_Type || type == &PyCoro_Type || type == &PyAsyncGen_Type;
    /* Before the object lie the collector's links, and its dict and weak references. */
    out->fixed_bytes = (size_t)type->tp_basicsize + (PyType_IS_GC(type) ? 2 * WORD : 0) +
                       (type->tp_flags & Py_TPFLAGS_PREHEADER ? 2 * WORD : 0);
    for (PyTypeObject *base = type; base; base = base->tp_base) {
        out->special |= rc_table_get(&kinds->special_types, (uintptr_t)base) != RC_TABLE_ABSENT;
        /* A class statement can give a type any name, but can't make it immutable. */
        for (size_t i = 0;
             !out->base && base->tp_flags & Py_TPFLAGS_IMMUTABLETYPE && i < RC_COUNT(shapes); i++) {
            if (strcmp(base->tp_name, shapes[i].name) == 0) {
                out->shape = shapes[i].shape;
                out->base = base;
                out->size_of = find_size_of(base);
            }
        }
    }
}

void rc_kinds_forget(rc_kinds *kinds)
{
    for (size_t i = 0; i < RC_KINDS_CACHED; i++)
        kinds->cache[i].type = NULL;
}

/* References */

static int count_visit(PyObject *Py_UNUSED(object), void *count)
{
    ++*(Py_ssize_t *)count;
    return 0;
}

/* A dict whose keys are all strings doesn't show them to the collector. */
static int traverse_hidden_keys(PyObject *dict, visitproc visit, void *arg)
{
    Py_ssize_t shown = 0;
    PyDict_Type.tp_traverse(dict, count_visit, &shown);
    if (shown > PyDict_GET_SIZE(dict) || ((PyDictObject *)dict)->ma_values)
        return 0; /* it did; or this is an instance's dict, whose keys are its class's */
    PyObject *key;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, NULL);)
        Py_VISIT(key);
    return 0;
}

/* The addresses that an array covers. Its item size is not among the fields above, but is the
 * shortest stride of any array that owns its data. */
static rc_span array_span(const numpy_array *array)
{
    uint64_t start = (uintptr_t)array->data;
    uint64_t bytes = 0;
    uint64_t item_bytes = 0;
    for (int i = 0; i < array->dimensions; i++) {
        if (array->lengths[i] == 0)
            return (rc_span){0};
        Py_ssize_t stride = array->strides[i];
        uint64_t step = (uint64_t)(stride < 0 ? -stride : stride);
        bytes += step * (uint64_t)(array->lengths[i] - 1);
        start -= stride < 0 ? step * (uint64_t)(array->lengths[i] - 1) : 0;
        if (step && (!item_bytes || step < item_bytes))
            item_bytes = step;
    }
    bool owned = array->flags & NUMPY_OWNS_DATA;
    return (rc_span){.start = start,
                     .bytes = bytes + (owned ? item_bytes : 1),
                     .kind = owned ? RC_SPAN_OWNED : RC_SPAN_VIEW};
}

static bool owns_items_of_kind(const rc_kind *kind, PyObject *object, char item_kind)
{
    const numpy_array *array = (const numpy_array *)object;
    return kind->shape == RC_SHAPE_NDARRAY && array->flags & NUMPY_OWNS_DATA && array->data &&
           array->dtype->kind == item_kind;
}

bool rc_object_is_object_array(const rc_kind *kind, PyObject *object)
{
    return owns_items_of_kind(kind, object, 'O');
}

bool rc_object_is_record_array(const rc_kind *kind, PyObject *object)
{
    return owns_items_of_kind(kind, object, 'V');
}

static int traverse_array(const rc_kind *kind, PyObject *object, visitproc visit, void *arg)
{
    const numpy_array *array = (const numpy_array *)object;
    Py_VISIT(array->base);
    if (!rc_object_is_object_array(kind, object))
        return 0;
    size_t count = 1;
    for (int i = 0; i < array->dimensions; i++)
        count *= (size_t)array->lengths[i];
    for (size_t i = 0; i < count; i++)
        Py_VISIT(((PyObject **)array->data)[i]);
    return 0;
}

int rc_object_traverse(const rc_kind *kind, PyObject *object, visitproc visit, void *context)
{
    PyTypeObject *type = kind->type;
    int result = 0;
    if (kind->generator)
        result = rc_generator_traverse(object, visit, context);
    else if (kind->collected && (!type->tp_is_gc || type->tp_is_gc(object)))
        result = type->tp_traverse(object, visit, context);
    if (result == 0 && kind->shape == RC_SHAPE_DICT)
        result = traverse_hidden_keys(object, visit, context);
    if (result == 0 && kind->shape == RC_SHAPE_NDARRAY)
        result = traverse_array(kind, object, visit, context);
    return result;
}

/* Sizes */

/* What an allocation of this size takes: malloc adds a word of its own. */
static uint64_t block(uint64_t bytes)
{
    return (bytes + (bytes > SMALL_BLOCK_BYTES ? WORD : 0) + 15) / 16 * 16;
}

/* What the built-in type's __sizeof__ counts beyond the object's fixed part. */
static uint64_t variable_bytes(const rc_kind *kind, PyObject *object)
{
    PyObject *size = kind->size_of ? kind->size_of(object, NULL) : NULL;
    Py_ssize_t bytes = size ? PyLong_AsSsize_t(size) : -1;
    Py_XDECREF(size);
    if (bytes < 0)
        rc_ext_forgive();
    return bytes < 0 ? 0 : rc_excess((uint64_t)bytes, (uint64_t)kind->type->tp_basicsize);
}

static uint64_t string_bytes(const rc_kind *kind, PyObject *object)
{
    uint64_t characters = (uint64_t)PyUnicode_GET_LENGTH(object) + 1;
    if (PyUnicode_IS_COMPACT_ASCII(object))
        return sizeof(PyASCIIObject) + characters;
    if (PyUnicode_IS_COMPACT(object))
        return sizeof(PyCompactUnicodeObject) + characters * PyUnicode_KIND(object);
    return kind->fixed_bytes + variable_bytes(kind, object);
}

static uint64_t int_bytes(const rc_kind *kind, PyObject *object)
{
#if PY_VERSION_HEX >= 0x030c0000
    uint64_t digits = ((PyLongObject *)object)->long_value.lv_tag >> _PyLong_NON_SIZE_BITS;
#else
    uint64_t digits = (uint64_t)Py_ABS(Py_SIZE(object));
#endif
    return kind->fixed_bytes + rc_max(digits, 1) * sizeof(digit);
}

/* An instance keeps its attributes in an array until something asks for its __dict__. The array
 * has a spare slot, and a byte for each that records their order. */
static uint64_t attribute_bytes(PyObject *object, size_t references)
{
    const PyTypeObject *type = Py_TYPE(object);
    if (!(type->tp_flags & Py_TPFLAGS_MANAGED_DICT))
        return 0;
#if PY_VERSION_HEX >= 0x030d0000
    bool in_array = type->tp_flags & Py_TPFLAGS_INLINE_VALUES;
    size_t header_bytes = WORD + references;
#else
    bool in_array = PY_VERSION_HEX >= 0x030c0000 ? ((uintptr_t *)object)[-3] & 1
                                                 : ((uintptr_t *)object)[-4] != 0;
    size_t header_bytes = 2 + references;
#endif
    /* One of the references is to the class, and stands for the spare slot. */
    return in_array ? (header_bytes + WORD - 1) / WORD * WORD + references * WORD : 0;
}

static rc_span exported_span(const rc_kind *kind, PyObject *object)
{
    const PyBufferProcs *buffers = kind->base->tp_as_buffer;
    Py_buffer view;
    if (!buffers || buffers->bf_getbuffer(object, &view, PyBUF_FULL_RO) < 0) {
        rc_ext_forgive(); /* it is closed */
        return (rc_span){0};
    }
    rc_span span = {.start = (uintptr_t)view.buf, .bytes = (uint64_t)view.len};
    if (buffers->bf_releasebuffer)
        buffers->bf_releasebuffer(object, &view);
    Py_XDECREF(view.obj);
    return span;
}

static void measure_contents(const rc_kind *kind, PyObject *object, rc_footprint *out)
{
    switch (kind->shape) {
    case RC_SHAPE_INT:
        out->bytes = int_bytes(kind, object);
        break;
    case RC_SHAPE_STR:
        out->bytes = string_bytes(kind, object);
        break;
    case RC_SHAPE_BYTES:
        out->span.start = (uintptr_t)PyBytes_AS_STRING(object);
        out->span.bytes = (uint64_t)PyBytes_GET_SIZE(object);
        break;
    case RC_SHAPE_BYTEARRAY:
        out->span.start = (uintptr_t)((PyByteArrayObject *)object)->ob_bytes;
        out->span.bytes = (uint64_t)((PyByteArrayObject *)object)->ob_alloc;
        break;
    case RC_SHAPE_LIST: /* a long list's spare room is not resident until it is used */
        out->annex_address = (uintptr_t)((PyListObject *)object)->ob_item;
        out->annex_bytes = (uint64_t)Py_MAX(0, ((PyListObject *)object)->allocated) * WORD;
        break;
    case RC_SHAPE_DICT:
        if (kind->base == &PyDict_Type) /* an OrderedDict's is not all in one block */
            out->annex_address = (uintptr_t)((PyDictObject *)object)->ma_keys;
        out->annex_bytes = variable_bytes(kind, object);
        break;
    case RC_SHAPE_SIZED:
        out->annex_bytes = variable_bytes(kind, object);
        break;
    case RC_SHAPE_NDARRAY:
        out->annex_bytes = 2 * (uint64_t)((numpy_array *)object)->dimensions * WORD + WORD;
        out->span = array_span((numpy_array *)object);
        break;
    case RC_SHAPE_EXPORTER:
        out->span = exported_span(kind, object);
        break;
    case RC_SHAPE_PLAIN: /* frames and generators have items, but no count of them */
        if (PyTuple_Check(object))
            out->bytes += (uint64_t)PyTuple_GET_SIZE(object) * WORD;
        break;
    }
}

void rc_object_measure(const rc_kind *kind, PyObject *object, size_t references, rc_footprint *out)
{
    *out = (rc_footprint){.bytes = kind->fixed_bytes};
    measure_contents(kind, object, out);
    if (out->span.bytes < SPAN_LEAST_BYTES) {
        out->bytes += out->span.kind == RC_SPAN_OWNED ? out->span.bytes : 0;
        out->span.bytes = 0;
    }
    out->span.pool = RC_HOST_POOL;
    uint64_t attributes = attribute_bytes(object, references);
    out->bytes = PY_VERSION_HEX >= 0x030d0000 ? block(out->bytes + attributes)
                                              : block(out->bytes) + block(attributes);
    out->annex_bytes = block(out->annex_bytes);
}
