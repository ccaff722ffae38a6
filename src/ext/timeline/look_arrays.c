/* Looking at the items of arrays. */
#include "ext/timeline/look.h"

#include "ext/numpy_layout.h"

static rc_strided items_of(const numpy_array *array)
{
    static PyObject *name;
    if (!name)
        name = PyUnicode_InternFromString("itemsize"); /* whose place differs between versions */
    PyObject *size = name ? PyObject_GetAttr((PyObject *)array->dtype, name) : NULL;
    Py_ssize_t bytes = size ? PyLong_AsSsize_t(size) : -1;
    Py_XDECREF(size);
    if (bytes < 0) {
        rc_ext_forgive();
        return (rc_strided){0};
    }
    return (rc_strided){array->data, (size_t)bytes, array->dimensions, array->lengths,
                        array->strides};
}

/* An unpickled array lies in bytes or a bytearray, perhaps behind a memoryview. */
static rc_strided items_of_bytes(PyObject *base)
{
    PyObject *owner = base;
    if (PyMemoryView_Check(base)) {
        owner = PyObject_GetAttrString(base, "obj"); /* it fails once the view is released */
        rc_ext_forgive();
        Py_XDECREF(owner); /* the view holds it */
    }
    if (owner && PyBytes_CheckExact(owner))
        return (rc_strided){PyBytes_AS_STRING(owner), (size_t)Py_SIZE(owner), 0, NULL, NULL};
    if (owner && PyByteArray_CheckExact(owner))
        return (rc_strided){PyByteArray_AS_STRING(owner), (size_t)Py_SIZE(owner), 0, NULL, NULL};
    return (rc_strided){0};
}

/* Only memory that NumPy or Python owns is read. A file's pages would become resident, or may be
 * gone, and so may a view's after resize(refcheck=False). */
static bool is_readable(rc_looker *looker, const numpy_array *array, const rc_strided *items)
{
    if (array->flags & NUMPY_OWNS_DATA)
        return true;
    const numpy_array *owner = array;
    while (!(owner->flags & NUMPY_OWNS_DATA) && owner->base &&
           rc_sort_of(&looker->sorts, owner->base).name == RC_SORT_ARRAY)
        owner = (const numpy_array *)owner->base;
    rc_strided owned = {0};
    if (owner->flags & NUMPY_OWNS_DATA)
        owned = items_of(owner);
    else if (owner->base)
        owned = items_of_bytes(owner->base);
    if (!owned.data)
        return false;
    const char *start[2];
    const char *end[2];
    rc_strided_span(&owned, &start[0], &end[0]);
    rc_strided_span(items, &start[1], &end[1]);
    return (uintptr_t)start[0] <= (uintptr_t)start[1] && (uintptr_t)end[1] <= (uintptr_t)end[0];
}

void rc_look_at_array(rc_looker *looker, PyObject *object)
{
    const numpy_array *array = (const numpy_array *)object;
    rc_strided items = items_of(array);
    rc_digest *digest = &looker->digest;
    digest->work += 8;
    rc_digest_word(digest, (uintptr_t)array->dtype->scalar_type);
    for (int i = 0; i < array->dimensions; i++)
        rc_digest_word(digest, (uint64_t)array->lengths[i]);
    if (items.data && is_readable(looker, array, &items))
        rc_digest_strided(digest, &items);
    else
        digest->partial = true;
}

void rc_look_at_buffer(rc_looker *looker, PyObject *object, const PyTypeObject *base)
{
    const PyBufferProcs *buffers = base->tp_as_buffer; /* a subclass may have its own */
    Py_buffer view;
    if (buffers->bf_getbuffer(object, &view, PyBUF_SIMPLE) < 0) {
        rc_ext_forgive();
        return;
    }
    rc_digest_bytes(&looker->digest, view.buf, (size_t)view.len);
    buffers->bf_releasebuffer(object, &view);
    Py_DECREF(view.obj);
}
