/* Each value is a tag and a word. The word is the value itself, a length, or a link's index; bytes
 * or items follow a length. A mutable container has its address before its items. Just before
 * the items, a collection has its setting, and a named tuple its class. */
#include "ext/timeline/copy.h"

#include "base/array.h"
#include "base/buffer.h"
#include "base/table.h"

enum { MOST_DEPTH = 32, MOST_INTEGER_BYTES = 1024, MOST_INNER_ITEMS = 256 };

typedef enum {
    TAG_INTEGER = PyUnicode_4BYTE_KIND + 1, /* below it, text with that many bytes a character */
    TAG_FLOAT,
    TAG_BYTES,
    TAG_LINK,
    TAG_TUPLE,
    TAG_NAMED_TUPLE,
    TAG_FROZENSET,
    TAG_AGAIN, /* a container that came earlier */
    TAG_BYTEARRAY,
    TAG_LIST,
    TAG_DICT,
    TAG_SET,
    TAG_COLLECTION /* plus an rc_collection */
} tag;

struct rc_copy {
    uint32_t link_count;
    uint32_t byte_count;
    rc_link links[]; /* and then the bytes */
};

size_t rc_copy_bytes(const rc_copy *copy)
{
    return sizeof *copy + copy->link_count * sizeof(rc_link) + copy->byte_count;
}

int rc_copy_traverse(const rc_copy *copy, visitproc visit, void *arg)
{
    for (size_t i = 0; copy && i < copy->link_count; i++)
        Py_VISIT(copy->links[i].object);
    return 0;
}

static void drop_links(rc_link *links, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rc_link_drop(&links[i]);
}

void rc_copy_free(rc_copy *copy)
{
    if (copy)
        drop_links(copy->links, copy->link_count);
    free(copy);
}

/* Writing */

typedef struct {
    rc_sorts *sorts;
    rc_buffer bytes;
    rc_array links;
    rc_table written;
    size_t room;
    int depth;
} writer;

static bool take_room(writer *out, size_t count)
{
    bool fits = count <= out->room;
    out->room -= fits ? count : 0;
    return fits;
}

static bool put(writer *out, const void *bytes, size_t count)
{
    if (!take_room(out, count))
        return false;
    rc_buffer_append(&out->bytes, bytes, count);
    return !out->bytes.failed;
}

static bool put_head(writer *out, tag kind, uint64_t word)
{
    char head[1 + sizeof word] = {(char)kind};
    memcpy(head + 1, &word, sizeof word);
    return put(out, head, sizeof head);
}

static bool put_link(writer *out, rc_link link)
{
    bool wanted = link.kind != RC_LINK_NONE && put_head(out, TAG_LINK, out->links.count) &&
                  take_room(out, 4 * sizeof link); /* with what it points to */
    rc_link *place = wanted ? rc_array_push(&out->links, sizeof link) : NULL;
    if (place)
        *place = link;
    else
        rc_link_drop(&link);
    return place != NULL;
}

static bool put_integer(writer *out, PyObject *value)
{
    int overflow;
    long long word = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow)
        return put_head(out, TAG_INTEGER, (uint64_t)word);
    PyObject *size = PyObject_CallMethod(value, "__sizeof__", NULL);
    bool small = size && PyLong_AsLong(size) <= MOST_INTEGER_BYTES;
    Py_XDECREF(size);
    rc_ext_forgive();
    return small && put_link(out, (rc_link){Py_NewRef(value), 0, RC_LINK_HELD});
}

static bool put_atom(writer *out, PyObject *atom)
{
    if (PyLong_CheckExact(atom))
        return put_integer(out, atom);
    if (PyFloat_CheckExact(atom)) {
        uint64_t bits;
        memcpy(&bits, &((PyFloatObject *)atom)->ob_fval, sizeof bits);
        return put_head(out, TAG_FLOAT, bits);
    }
    if (PyUnicode_CheckExact(atom)) {
        size_t length = (size_t)PyUnicode_GET_LENGTH(atom);
        return put_head(out, (tag)PyUnicode_KIND(atom), length) &&
               put(out, PyUnicode_DATA(atom), length * PyUnicode_KIND(atom));
    }
    if (PyBytes_CheckExact(atom)) {
        size_t length = (size_t)PyBytes_GET_SIZE(atom);
        return put_head(out, TAG_BYTES, length) && put(out, PyBytes_AS_STRING(atom), length);
    }
    return put_link(out, (rc_link){Py_NewRef(atom), 0, RC_LINK_HELD});
}

static tag tag_of(PyObject *container)
{
    if (PyAnySet_CheckExact(container))
        return PyFrozenSet_CheckExact(container) ? TAG_FROZENSET : TAG_SET;
    if (PyTuple_Check(container))
        return PyTuple_CheckExact(container) ? TAG_TUPLE : TAG_NAMED_TUPLE;
    if (rc_collection_of(container) != RC_NO_COLLECTION)
        return (tag)(TAG_COLLECTION + (int)rc_collection_of(container));
    if (PyList_CheckExact(container))
        return TAG_LIST;
    return PyDict_CheckExact(container) ? TAG_DICT : TAG_BYTEARRAY;
}

/* A collection that is better linked to: inside a small value, a long one would spoil the copy. */
static bool is_left_out(const writer *out, PyObject *value)
{
    return rc_collection_of(value) != RC_NO_COLLECTION &&
           ((out->depth > 0 && PyObject_Length(value) > MOST_INNER_ITEMS) ||
            !rc_collection_is_ordinary(value));
}

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it */
static bool put_value(writer *out, PyObject *value);

static int put_visited(PyObject *item, void *out)
{
    return !put_value(out, item);
}

static bool put_items(writer *out, PyObject *container, tag kind)
{
    if (kind == TAG_BYTEARRAY)
        return put(out, PyByteArray_AS_STRING(container), (size_t)Py_SIZE(container));
    if (kind == TAG_SET || kind == TAG_FROZENSET)
        return Py_TYPE(container)->tp_traverse(container, put_visited, out) == 0;
    if (rc_collection_of(container) == RC_DEQUE) {
        PyObject *items = PySequence_List(container);
        bool listed = items && put_items(out, items, TAG_LIST);
        Py_XDECREF(items);
        rc_ext_forgive();
        return listed;
    }
    bool ok = true;
    PyObject *key;
    PyObject *value;
    if (PyDict_Check(container))
        for (Py_ssize_t at = 0; ok && PyDict_Next(container, &at, &key, &value);)
            ok = put_value(out, key) && put_value(out, value);
    else
        for (Py_ssize_t i = 0; ok && i < Py_SIZE(container); i++)
            ok = put_value(out, PySequence_Fast_GET_ITEM(container, i));
    return ok;
}

static bool put_setting(writer *out, PyObject *container, tag kind)
{
    if (kind == TAG_NAMED_TUPLE)
        return put_value(out, (PyObject *)Py_TYPE(container));
    if (kind < TAG_COLLECTION)
        return true;
    PyObject *setting = rc_collection_setting(container);
    bool ok = setting && put_value(out, setting);
    Py_XDECREF(setting);
    rc_ext_forgive();
    return ok;
}

static bool put_value(writer *out, PyObject *value)
{
    if (rc_is_atom(value))
        return put_atom(out, value);
    if (!rc_is_plain_container(value) || is_left_out(out, value))
        return put_link(out, rc_link_to(out->sorts, value));
    tag kind = tag_of(value);
    uint64_t address = (uintptr_t)value;
    if (rc_table_get(&out->written, address) != RC_TABLE_ABSENT)
        return put_head(out, TAG_AGAIN, address);
    size_t length = (size_t)PyObject_Length(value);
    if (length > out->room || out->depth == MOST_DEPTH || !put_head(out, kind, length))
        return false;
    if (kind > TAG_AGAIN &&
        !(put(out, &address, sizeof address) && rc_table_set(&out->written, address, 0)))
        return false;
    out->depth++;
    bool ok = put_setting(out, value, kind) && put_items(out, value, kind);
    out->depth--;
    return ok;
}
/* NOLINTEND(misc-no-recursion) */

rc_copy *rc_copy_make(rc_sorts *sorts, PyObject *value, size_t most_bytes)
{
    if (!rc_is_atom(value) && !rc_is_plain_container(value))
        return NULL;
    writer out = {.sorts = sorts, .room = most_bytes};
    bool ok = put_value(&out, value);
    size_t link_bytes = out.links.count * sizeof(rc_link);
    rc_copy *copy = ok ? malloc(sizeof *copy + link_bytes + out.bytes.length) : NULL;
    if (copy) {
        *copy = (rc_copy){(uint32_t)out.links.count, (uint32_t)out.bytes.length};
        if (link_bytes > 0)
            memcpy(copy->links, out.links.items, link_bytes);
        memcpy(copy->links + copy->link_count, out.bytes.data, out.bytes.length);
    } else {
        drop_links(out.links.items, out.links.count);
    }
    rc_buffer_free(&out.bytes);
    rc_array_free(&out.links);
    rc_table_free(&out.written);
    return copy;
}

/* Reading */

typedef struct {
    const rc_copy *copy;
    const char *at;
    PyObject *living;
    PyObject *made; /* this copy's containers, which join the living only if all goes well */
} reader;

static const char *take(reader *in, size_t count)
{
    in->at += count;
    return in->at - count;
}

static uint64_t take_word(reader *in)
{
    uint64_t word;
    memcpy(&word, take(in, sizeof word), sizeof word);
    return word;
}

static PyObject *take_text(reader *in, tag kind, size_t length)
{
    void *aligned = PyMem_Malloc(length * kind + 1);
    if (!aligned)
        return PyErr_NoMemory();
    memcpy(aligned, take(in, length * kind), length * kind);
    PyObject *text = PyUnicode_FromKindAndData((int)kind, aligned, (Py_ssize_t)length);
    PyMem_Free(aligned);
    return text;
}

static int append(PyObject *container, PyObject *item)
{
    if (PyList_Check(container))
        return PyList_Append(container, item);
    if (PySet_Check(container))
        return PySet_Add(container, item);
    PyObject *none = PyObject_CallMethod(container, "append", "(O)", item);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

/* NOLINTBEGIN(misc-no-recursion): it goes as deep as the writer did */
static PyObject *take_value(reader *in);

/* Takes over `container`, and returns it filled. */
static PyObject *fill(reader *in, PyObject *container, size_t length)
{
    for (size_t i = 0; container && i < length; i++) {
        PyObject *first = take_value(in);
        PyObject *second = first && PyDict_Check(container) ? take_value(in) : NULL;
        int status = -1;
        if (second)
            status = PyObject_SetItem(container, first, second);
        else if (first && !PyDict_Check(container))
            status = append(container, first);
        Py_XDECREF(first);
        Py_XDECREF(second);
        if (status < 0)
            Py_CLEAR(container);
    }
    return container;
}

static PyObject *take_immutable(reader *in, tag kind, size_t length)
{
    PyObject *items = fill(in, PyList_New(0), length);
    PyObject *made = NULL;
    if (items)
        made = kind == TAG_TUPLE ? PyList_AsTuple(items) : PyFrozenSet_New(items);
    Py_XDECREF(items);
    return made;
}

static PyObject *take_named_tuple(reader *in, size_t length)
{
    PyObject *type = take_value(in);
    PyObject *items = type ? take_immutable(in, TAG_TUPLE, length) : NULL;
    PyObject *made = NULL;
    if (items)
        made = PyObject_CallMethod((PyObject *)&PyTuple_Type, "__new__", "OO", type, items);
    Py_XDECREF(type);
    Py_XDECREF(items);
    return made;
}

static PyObject *new_collection(reader *in, tag kind)
{
    PyObject *setting = take_value(in);
    PyObject *made =
        setting ? rc_collection_new((rc_collection)(kind - TAG_COLLECTION), setting) : NULL;
    Py_XDECREF(setting);
    return made;
}

static PyObject *new_mutable(reader *in, tag kind, size_t length)
{
    if (kind >= TAG_COLLECTION)
        return new_collection(in, kind);
    if (kind == TAG_BYTEARRAY)
        return PyByteArray_FromStringAndSize(take(in, length), (Py_ssize_t)length);
    if (kind == TAG_LIST)
        return PyList_New(0);
    return kind == TAG_DICT ? PyDict_New() : PySet_New(NULL);
}

/* Its items are read even where the container itself still lives, to get past them. */
static PyObject *take_mutable(reader *in, tag kind, size_t length)
{
    PyObject *address = PyLong_FromUnsignedLongLong(take_word(in));
    PyObject *fresh = address ? new_mutable(in, kind, length) : NULL;
    PyObject *known = fresh ? PyDict_GetItem(in->living, address) : NULL;
    PyObject *chosen = Py_XNewRef(known && Py_TYPE(known) == Py_TYPE(fresh) ? known : fresh);
    if (chosen && PyDict_SetItem(in->made, address, chosen) < 0)
        Py_CLEAR(fresh);
    fresh = fill(in, fresh, kind == TAG_BYTEARRAY ? 0 : length);
    if (!fresh)
        Py_CLEAR(chosen);
    Py_XDECREF(fresh);
    Py_XDECREF(address);
    return chosen;
}

static PyObject *take_again(const reader *in, uint64_t word)
{
    PyObject *address = PyLong_FromUnsignedLongLong(word);
    PyObject *container = address ? PyObject_GetItem(in->made, address) : NULL;
    Py_XDECREF(address);
    return container;
}

static PyObject *take_value(reader *in)
{
    tag kind = (tag)*take(in, 1);
    uint64_t word = take_word(in);
    double real;
    switch (kind) {
    case TAG_INTEGER:
        return PyLong_FromLongLong((long long)word);
    case TAG_FLOAT:
        memcpy(&real, &word, sizeof real);
        return PyFloat_FromDouble(real);
    case TAG_BYTES:
        return PyBytes_FromStringAndSize(take(in, word), (Py_ssize_t)word);
    case TAG_LINK:
        return Py_XNewRef(rc_link_target(&in->copy->links[word]));
    case TAG_TUPLE:
    case TAG_FROZENSET:
        return take_immutable(in, kind, word);
    case TAG_NAMED_TUPLE:
        return take_named_tuple(in, word);
    case TAG_AGAIN:
        return take_again(in, word);
    default:
        return kind > TAG_AGAIN ? take_mutable(in, kind, word) : take_text(in, kind, word);
    }
}
/* NOLINTEND(misc-no-recursion) */

PyObject *rc_copy_rebuild(const rc_copy *copy, PyObject *living)
{
    reader in = {copy, (const char *)(copy->links + copy->link_count), living, PyDict_New()};
    PyObject *value = in.made ? take_value(&in) : NULL;
    if (value && PyDict_Update(living, in.made) < 0)
        Py_CLEAR(value);
    Py_XDECREF(in.made);
    return value;
}
