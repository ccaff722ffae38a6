/* The walk is breadth first, so that its bound cuts off what lies deepest. Python code runs only
 * between two containers, never while one is being read. */
#include "ext/timeline/look.h"

enum {
    MOST_ITEMS_EACH = 1 << 16, /* a longer container is sampled */
    SAMPLED_ITEMS = 1 << 12,
    MOST_WORK = 1 << 23,
    ITEM_STEPS = 2,
    OBJECT_STEPS = 4,
    DESCRIBE_STEPS = 1500,
    MOST_GENERATORS = 64
};

static void add_word(rc_looker *looker, uint64_t word)
{
    rc_digest_word(&looker->digest, word);
}

static void add_integer(rc_looker *looker, PyObject *value)
{
    int overflow;
    add_word(looker, (uint64_t)PyLong_AsLongLongAndOverflow(value, &overflow));
    if (overflow)
        add_word(looker, (uint64_t)PyLong_Type.tp_hash(value));
}

static void add_atom(rc_looker *looker, PyObject *atom)
{
    if (PyLong_Check(atom)) {
        add_integer(looker, atom);
    } else if (PyFloat_CheckExact(atom)) {
        uint64_t bits;
        memcpy(&bits, &((PyFloatObject *)atom)->ob_fval, sizeof bits);
        add_word(looker, bits);
    } else if (PyUnicode_CheckExact(atom) && PyUnicode_GET_LENGTH(atom) < RC_DIGEST_WHOLE_BYTES) {
        add_word(looker, (uint64_t)PyUnicode_Type.tp_hash(atom)); /* it is computed only once */
    } else if (PyUnicode_CheckExact(atom)) {
        size_t bytes = (size_t)PyUnicode_GET_LENGTH(atom) * PyUnicode_KIND(atom);
        rc_digest_bytes(&looker->digest, PyUnicode_DATA(atom), bytes);
    } else if (PyBytes_CheckExact(atom)) {
        rc_digest_bytes(&looker->digest, PyBytes_AS_STRING(atom), (size_t)PyBytes_GET_SIZE(atom));
    }
}

static void hold(rc_looker *looker, rc_array *array, PyObject *object)
{
    PyObject **place = (PyObject **)rc_array_push(array, sizeof(PyObject *));
    if (place)
        *place = Py_NewRef(object);
    looker->failed |= !place;
}

static void let_go(rc_array *array)
{
    while (array->count > 0)
        Py_DECREF(((PyObject **)array->items)[--array->count]);
}

/* Where in the queue it is already, if it is. Whether equal tuples are one object means nothing. */
static uint32_t meet(rc_looker *looker, PyObject *object)
{
    bool met_once = Py_REFCNT(object) == 1 && !looker->in_tuple; /* a tuple may be read again */
    if (looker->queue.count == 0 || met_once || PyTuple_CheckExact(object) ||
        rc_is_named_tuple(object))
        return RC_TABLE_ABSENT;
    if (object == *(PyObject **)looker->queue.items)
        return 0;
    uint32_t place = rc_table_get(&looker->met, (uintptr_t)object);
    if (place == RC_TABLE_ABSENT)
        looker->failed |=
            !rc_table_set(&looker->met, (uintptr_t)object, (uint32_t)looker->queue.count);
    return place;
}

static void gather(rc_looker *looker, PyObject *object)
{
    if (!looker->gathered)
        return;
    PyObject *address = PyLong_FromVoidPtr(object);
    looker->failed |= !address || !PyDict_SetDefault(looker->gathered, address, object);
    Py_XDECREF(address);
    rc_ext_forgive();
}

static void add_item(rc_looker *looker, PyObject *item)
{
    looker->digest.work += ITEM_STEPS;
    looker->items++;
    add_word(looker, (uintptr_t)Py_TYPE(item));
    if (rc_is_atom(item)) {
        if (PyUnicode_CheckExact(item) || PyBytes_CheckExact(item)) /* these may be large */
            gather(looker, item);
        add_atom(looker, item);
        return;
    }
    uint32_t place = meet(looker, item);
    add_word(looker, place);
    if (place == RC_TABLE_ABSENT && item != looker->namespace)
        hold(looker, &looker->queue, item);
}

/* Containers */

static void add_sequence(rc_looker *looker, PyObject *sequence)
{
    size_t count = (size_t)PySequence_Fast_GET_SIZE(sequence);
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    bool sampled = count > MOST_ITEMS_EACH;
    looker->digest.partial |= sampled;
    add_word(looker, count);
    for (size_t i = 0; i < (sampled ? SAMPLED_ITEMS : count); i++) {
        PyObject *item = items[sampled ? rc_sample_at(i, SAMPLED_ITEMS, count) : i];
        if (item)
            add_item(looker, item);
    }
}

static void add_dict(rc_looker *looker, PyObject *dict)
{
    size_t count = (size_t)PyDict_GET_SIZE(dict);
    bool sampled = count > MOST_ITEMS_EACH;
    looker->digest.partial |= sampled;
    add_word(looker, count);
    PyObject *key;
    PyObject *value;
    Py_ssize_t at = 0;
    for (size_t i = 0; i < (sampled ? SAMPLED_ITEMS : count); i++) {
        if (sampled)
            at = (Py_ssize_t)rc_sample_at(i, SAMPLED_ITEMS, count);
        if (!PyDict_Next(dict, &at, &key, &value))
            return;
        add_item(looker, key);
        add_item(looker, value);
    }
}

/* By the hashes that it has stored, in no order. */
static void add_set(rc_looker *looker, const PySetObject *set)
{
    uint64_t sum = 0;
    bool sampled = set->used > MOST_ITEMS_EACH;
    size_t slots = sampled ? SAMPLED_ITEMS : (size_t)set->mask + 1;
    for (size_t i = 0; i < slots; i++)
        if (set->table[i].key && set->table[i].hash != -1)
            sum += rc_mix(rc_mix((uint64_t)set->table[i].hash) + 1);
    looker->digest.partial |= sampled;
    looker->digest.work += slots / 2;
    add_word(looker, (uint64_t)set->used);
    add_word(looker, sum);
}

/* Objects */

typedef struct {
    rc_looker *looker;
    PyObject *holder;
    size_t count;
} traversal;

/* Asking for an instance's dict would make it one. It lies three words before the object. */
static bool is_dict_of(PyObject *holder, PyObject *item)
{
    const PyTypeObject *type = Py_TYPE(holder);
    if (type->tp_flags & Py_TPFLAGS_MANAGED_DICT)
        return ((PyObject **)holder)[-3] == item;
    return type->tp_dictoffset > 0 && *(PyObject **)((char *)holder + type->tp_dictoffset) == item;
}

/* An instance's attributes count alike, whether or not it has been given a dict for them. */
static int visit(PyObject *item, void *context)
{
    traversal *walk = context;
    PyObject *value;
    if (is_dict_of(walk->holder, item)) {
        for (Py_ssize_t at = 0; at < MOST_ITEMS_EACH && PyDict_Next(item, &at, NULL, &value);)
            add_item(walk->looker, value);
    } else if (item != (PyObject *)Py_TYPE(walk->holder) && !PyFrame_Check(item)) {
        add_item(walk->looker, item);
    }
    return ++walk->count > MOST_ITEMS_EACH;
}

static void add_traversed(rc_looker *looker, PyObject *object, const PyTypeObject *base)
{
    traversal walk = {looker, object, 0};
    if (base->tp_traverse)
        looker->digest.partial |= base->tp_traverse(object, visit, &walk) != 0;
    if (base->tp_flags & Py_TPFLAGS_IMMUTABLETYPE && base->tp_as_sequence &&
        base->tp_as_sequence->sq_length)
        add_word(looker, (uint64_t)base->tp_as_sequence->sq_length(object));
}

static bool is_telling(const rc_looker *looker, PyObject *name, bool of_class)
{
    if (!PyUnicode_CheckExact(name) || PyUnicode_GET_LENGTH(name) == 0)
        return false;
    if (PyUnicode_READ_CHAR(name, 0) != '_')
        return true;
    return !of_class && PySet_Contains(looker->attributes, name) == 1;
}

static void add_public_attributes(rc_looker *looker, PyObject *dict, bool of_class)
{
    PyObject *name;
    PyObject *value;
    for (Py_ssize_t at = 0; at < MOST_ITEMS_EACH && PyDict_Next(dict, &at, &name, &value);) {
        looker->digest.work += 2;
        if (is_telling(looker, name, of_class)) {
            add_item(looker, name);
            add_item(looker, value);
        }
    }
}

static bool add_library_instance(rc_looker *looker, PyObject *object)
{
    PyObject *dict = PyObject_GenericGetDict(object, NULL);
    if (dict && PyDict_Check(dict))
        add_public_attributes(looker, dict, false);
    Py_XDECREF(dict);
    return dict != NULL;
}

static bool add_collection(rc_looker *looker, PyObject *collection)
{
    PyObject *setting = rc_collection_setting(collection);
    if (setting)
        add_item(looker, setting);
    add_word(looker, rc_collection_is_ordinary(collection));
    Py_XDECREF(setting);
    return setting != NULL;
}

static bool add_described(rc_looker *looker, PyObject *object)
{
    PyObject *description = PyObject_CallOneArg(looker->describe, object);
    if (description && PyTuple_Check(description))
        add_sequence(looker, description);
    looker->digest.work += DESCRIBE_STEPS;
    Py_XDECREF(description);
    return description != NULL;
}

static void add_constant(rc_looker *looker, PyObject *constant)
{
    bool in_c = Py_TYPE(constant)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE;
    Py_hash_t hash = in_c && rc_constant_is_plain(constant) ? PyObject_Hash(constant) : -1;
    if (hash == -1)
        rc_ext_forgive();
    add_word(looker, hash == -1 ? (uintptr_t)constant : (uint64_t)hash);
}

static bool add_contents(rc_looker *looker, PyObject *object, rc_sort sort)
{
    switch (sort.name) {
    case RC_SORT_SEQUENCE:
        add_sequence(looker, object);
        break;
    case RC_SORT_DICT:
        add_dict(looker, object);
        break;
    case RC_SORT_SET:
        add_set(looker, (PySetObject *)object);
        break;
    case RC_SORT_BUFFER:
        rc_look_at_buffer(looker, object, sort.base);
        break;
    case RC_SORT_ARRAY:
        rc_look_at_array(looker, object); /* a subclass may have more, such as a mask */
        return !rc_type_has_dict(sort.type) || add_library_instance(looker, object);
    case RC_SORT_ITERATOR:
        rc_digest_bytes(&looker->digest, object + 1,
                        (size_t)sort.base->tp_basicsize - sizeof *object);
        add_traversed(looker, object, sort.base);
        break;
    case RC_SORT_TRAVERSED:
    case RC_SORT_OWN_INSTANCE:
        add_traversed(looker, object, sort.base);
        break;
    case RC_SORT_CLASS:
        if (rc_type_is_the_notebooks((PyTypeObject *)object))
            add_public_attributes(looker, ((PyTypeObject *)object)->tp_dict, true);
        break;
    case RC_SORT_GENERATOR:
        if (looker->generators.count < MOST_GENERATORS)
            hold(looker, &looker->generators, object);
        looker->digest.work += DESCRIBE_STEPS;
        break;
    case RC_SORT_CONSTANT:
        add_constant(looker, object);
        break;
    case RC_SORT_LIBRARY_INSTANCE:
        return add_library_instance(looker, object);
    case RC_SORT_TENSOR:
    case RC_SORT_DESCRIBED:
        return add_described(looker, object);
    case RC_SORT_OPAQUE:
        break;
    }
    return true;
}

static bool add_object(rc_looker *looker, PyObject *object)
{
    rc_sort sort = rc_sort_of(&looker->sorts, object);
    looker->digest.work += OBJECT_STEPS;
    looker->in_tuple = PyTuple_Check(object);
    if (sort.name != RC_SORT_CONSTANT && !rc_is_plain_container(object))
        add_word(looker, (uintptr_t)object);
    gather(looker, object);
    if (rc_collection_of(object) != RC_NO_COLLECTION && !add_collection(looker, object))
        return false;
    return add_contents(looker, object, sort);
}

bool rc_look(rc_looker *looker, PyObject *value)
{
    uint64_t shortages = rc_shortages(); /* what could not be read would pass for a change */
    let_go(&looker->generators);
    rc_digest_restart(&looker->digest);
    add_item(looker, value);
    looker->items = 0;
    bool ok = true;
    size_t done = 0;
    for (; ok && done < looker->queue.count && looker->digest.work < MOST_WORK; done++)
        ok = add_object(looker, ((PyObject **)looker->queue.items)[done]);
    looker->digest.partial |= done < looker->queue.count;
    let_go(&looker->queue);
    if (looker->met.entries)
        rc_table_free(&looker->met);
    return ok && (!looker->failed || PyErr_NoMemory()) && rc_ext_had_memory(shortages);
}

void rc_looker_close(rc_looker *looker)
{
    let_go(&looker->generators);
    rc_array_free(&looker->generators);
    rc_array_free(&looker->queue);
    rc_digest_close(&looker->digest);
}
