#include "ext/timeline/record.h"

enum {
    SMALL_BYTES = 64 << 10,
    TINY_BYTES = 256, /* such a copy is always made, and never dropped */
    MOST_COPY_BYTES = 8 << 20,
    MOST_OLD_BYTES = 2 << 20, /* in copies of values that names no longer have */
    FEWER_OLD_BYTES = 3 << 19,
    NAME_STEPS = 4,
    BANDS = 33 /* of work, by powers of two */
};

#define NO_NAME RC_TABLE_ABSENT

static bool no_memory(void)
{
    return PyErr_NoMemory() != NULL;
}

/* Names */

static rc_name *name_at(const rc_record *record, uint32_t index)
{
    return (rc_name *)record->names.items + index;
}

/* NO_NAME if it is new, and then *key is a free one for it. */
static uint32_t find_name(const rc_record *record, PyObject *name, uint64_t *key)
{
    for (*key = (uint64_t)PyUnicode_Type.tp_hash(name);; ++*key) {
        uint32_t index = rc_table_get(&record->by_hash, *key);
        if (index == NO_NAME || PyUnicode_Compare(name_at(record, index)->name, name) == 0)
            return index;
    }
}

static uint32_t find_or_add_name(rc_record *record, PyObject *name, uint32_t guess)
{
    if (guess < record->names.count && name_at(record, guess)->name == name)
        return guess;
    uint64_t key;
    uint32_t index = find_name(record, name, &key);
    if (index != NO_NAME) {
        Py_SETREF(name_at(record, index)->name, Py_NewRef(name));
        return index;
    }
    index = (uint32_t)record->names.count;
    if (!rc_array_reserve(&record->names, 1, sizeof(rc_name)) ||
        !rc_table_set(&record->by_hash, key, index))
        return NO_NAME;
    record->names.count++;
    *name_at(record, index) = (rc_name){.name = Py_NewRef(name), .latest = RC_NO_EDITION};
    return index;
}

static rc_name *name_in(const rc_record *record, PyObject *words, Py_ssize_t i)
{
    PyObject *word = PyList_GET_ITEM(words, i);
    uint64_t key;
    uint32_t index = PyUnicode_CheckExact(word) ? find_name(record, word, &key) : NO_NAME;
    return record->names.items && index != NO_NAME ? name_at(record, index) : NULL;
}

static bool is_dunder(PyObject *name)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(name);
    bool is = length > 4;
    for (Py_ssize_t i = 0; is && i < 2; i++)
        is =
            PyUnicode_READ_CHAR(name, i) == '_' && PyUnicode_READ_CHAR(name, length - 1 - i) == '_';
    return is;
}

static bool is_foreign(const rc_recording *call, PyObject *name, PyObject *value)
{
    return is_dunder(name) || PyUnicode_CompareWithASCIIString(name, "_exit_code") == 0 ||
           PyDict_GetItem(call->hidden, name) == value;
}

/* Editions */

/* NULL while the name is unbound. */
static rc_edition *current(const rc_record *record, const rc_name *name)
{
    rc_edition *edition =
        name->latest == RC_NO_EDITION ? NULL : rc_edition_at(record, name->latest);
    return edition && edition->address ? edition : NULL;
}

static bool seems_same(const rc_edition *edition, PyObject *value)
{
    return edition && edition->address == (uintptr_t)value &&
           edition->type == (uintptr_t)Py_TYPE(value) &&
           (edition->link.kind == RC_LINK_NONE || rc_link_target(&edition->link));
}

static size_t counted_bytes(const rc_edition *edition)
{
    size_t bytes = edition->copy ? rc_copy_bytes(edition->copy) : 0;
    return bytes > TINY_BYTES ? bytes : 0;
}

static rc_edition *add_edition(rc_record *record, rc_name *name)
{
    rc_edition *edition = rc_array_push(&record->editions, sizeof *edition);
    if (!edition)
        return NULL;
    uint32_t index = (uint32_t)record->editions.count - 1;
    *edition = (rc_edition){.earlier = name->latest,
                            .origin = index,
                            .first = record->moment,
                            .confirmed = record->moment};
    if (name->latest != RC_NO_EDITION) {
        rc_edition *ending = rc_edition_at(record, name->latest);
        ending->droppable = counted_bytes(ending) > 0;
        record->old_copy_bytes += counted_bytes(ending);
    }
    name->latest = index;
    return edition;
}

/* Drops the oldest copies of values that names no longer have. */
static void drop_old_copies(rc_record *record)
{
    for (uint32_t i = 0; i < record->editions.count && record->old_copy_bytes > FEWER_OLD_BYTES;
         i++) {
        rc_edition *edition = rc_edition_at(record, i);
        if (edition->droppable) {
            edition->droppable = false;
            record->copy_bytes -= counted_bytes(edition);
            record->old_copy_bytes -= counted_bytes(edition);
            rc_copy_free(edition->copy);
            edition->copy = NULL;
        }
    }
}

static void describe(rc_recording *call, rc_edition *edition, PyObject *value)
{
    rc_looker *looker = &call->looker;
    edition->address = (uintptr_t)value;
    edition->type = (uintptr_t)Py_TYPE(value);
    edition->digest = looker->digest.value;
    edition->atom = rc_is_atom(value);
    edition->opaque = !edition->atom && !rc_is_plain_container(value) && looker->items == 0;
    edition->partial = looker->digest.partial || edition->opaque;
    edition->link = rc_link_to(&looker->sorts, value);
    bool full = call->record->copy_bytes > MOST_COPY_BYTES;
    edition->copy = rc_copy_make(&looker->sorts, value, full ? TINY_BYTES : SMALL_BYTES);
    call->record->copy_bytes += counted_bytes(edition);
}

bool rc_record_add_state(rc_record *record, PyObject *bytes, uint32_t earlier, uint32_t *out)
{
    char *data;
    Py_ssize_t count;
    bool ok = bytes && PyBytes_AsStringAndSize(bytes, &data, &count) == 0;
    rc_status status =
        ok ? rc_states_add(&record->states, data, (size_t)count, earlier, out) : RC_OK;
    Py_XDECREF(bytes);
    return ok && (status == RC_OK || rc_ext_raise(status));
}

/* Appends the states of the generators that the last look met. *same: they are as in `old`. */
static bool add_states(rc_recording *call, const rc_edition *old, bool *same)
{
    rc_array *numbers = &call->record->state_numbers;
    const rc_array *generators = &call->looker.generators;
    *same = old && old->state_count == generators->count;
    for (size_t i = 0; i < generators->count; i++) {
        uint32_t earlier = RC_NO_STATE;
        if (old && i < old->state_count)
            earlier = ((uint32_t *)numbers->items)[old->first_state + i];
        PyObject *state =
            PyObject_CallOneArg(call->read_state, ((PyObject **)generators->items)[i]);
        uint32_t number = RC_NO_STATE;
        if (!rc_record_add_state(call->record, state, earlier, &number))
            return false;
        if (!rc_array_push_u32(numbers, number))
            return no_memory();
        *same &= number == earlier;
    }
    return true;
}

/* Looks into the value, and confirms the name's edition or adds one. */
static bool update(rc_recording *call, rc_name *name, PyObject *value)
{
    rc_record *record = call->record;
    rc_edition *old = current(record, name);
    size_t first_state = record->state_numbers.count;
    bool same_states;
    if (!rc_look(&call->looker, value) || !add_states(call, old, &same_states))
        return false;
    name->work = (uint32_t)call->looker.digest.work + NAME_STEPS;
    bool same_object = seems_same(old, value);
    if (same_object && same_states && old->digest == call->looker.digest.value) {
        old->confirmed = record->moment;
        record->state_numbers.count = first_state;
        return true;
    }
    uint32_t origin = same_object ? old->origin : (uint32_t)record->editions.count;
    rc_edition *edition = add_edition(record, name);
    if (!edition)
        return no_memory();
    edition->origin = origin;
    edition->first_state = (uint32_t)first_state;
    edition->state_count = (uint8_t)call->looker.generators.count;
    describe(call, edition, value);
    return true;
}

/* Moments */

typedef struct {
    PyObject *value;
    uint32_t name;
    uint32_t band; /* 0: it must be looked at */
} binding;

typedef struct {
    rc_array bindings;
    uint64_t work[BANDS];
} agenda;

static uint32_t band_of(uint32_t work)
{
    return 32 - (uint32_t)__builtin_clz(work | 1);
}

/* `plan` has room for it. */
static void list_binding(rc_recording *call, agenda *plan, uint32_t index, PyObject *value)
{
    rc_record *record = call->record;
    rc_name *name = name_at(record, index);
    if (name->foreign == (uintptr_t)value)
        return;
    const rc_edition *edition = current(record, name);
    bool same = seems_same(edition, value);
    name->foreign = !same && is_foreign(call, name->name, value) ? (uintptr_t)value : 0;
    if (name->foreign)
        return;
    name->seen = record->moment;
    bool may_wait = same && name->mentioned != record->moment &&
                    !(edition->atom && name->work <= 2 * NAME_STEPS);
    uint32_t band = may_wait ? band_of(name->work) : 0;
    plan->work[band] += name->work;
    ((binding *)plan->bindings.items)[plan->bindings.count++] =
        (binding){Py_NewRef(value), index, band};
}

/* No Python code runs here, so the namespace stays as it is. */
static bool list_bindings(rc_recording *call, agenda *plan)
{
    PyObject *namespace = call->looker.namespace;
    rc_record *record = call->record;
    if (!rc_array_reserve(&plan->bindings, (size_t)PyDict_GET_SIZE(namespace), sizeof(binding)))
        return no_memory();
    PyObject *key;
    PyObject *value;
    uint32_t last = NO_NAME;
    for (Py_ssize_t at = 0; PyDict_Next(namespace, &at, &key, &value);) {
        if (!value || !PyUnicode_CheckExact(key))
            continue;
        uint32_t guess = last == NO_NAME ? 0 : name_at(record, last)->next;
        uint32_t index = find_or_add_name(record, key, guess);
        if (index == NO_NAME)
            return no_memory();
        if (last != NO_NAME)
            name_at(record, last)->next = index;
        list_binding(call, plan, last = index, value);
    }
    return true;
}

/* The cheapest bands come first, and what is left of the budget goes to a part of the next one. */
static bool follow(rc_recording *call, const agenda *plan, uint64_t budget)
{
    uint32_t partial_band = 1;
    for (; partial_band < BANDS && plan->work[partial_band] <= budget; partial_band++)
        budget -= plan->work[partial_band];
    for (size_t i = plan->bindings.count;
         i-- > 0;) { /* the newest names are the likeliest to change */
        const binding *each = (binding *)plan->bindings.items + i;
        rc_name *name = name_at(call->record, each->name);
        bool fits = each->band == partial_band && name->work <= budget;
        budget -= fits ? name->work : 0;
        if ((each->band < partial_band || fits) && !update(call, name, each->value))
            return false;
    }
    return true;
}

static bool note_unbound(rc_record *record)
{
    for (uint32_t i = 0; i < record->names.count; i++) {
        rc_name *name = name_at(record, i);
        if (name->seen != record->moment && current(record, name) && !add_edition(record, name))
            return no_memory();
    }
    return true;
}

bool rc_record_add(rc_recording *call, PyObject *words, uint64_t budget)
{
    rc_record *record = call->record;
    record->moment++;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(words); i++) {
        rc_name *name = name_in(record, words, i);
        if (name)
            name->mentioned = record->moment;
    }
    if (record->old_copy_bytes > MOST_OLD_BYTES)
        drop_old_copies(record);
    agenda plan = {0};
    bool ok = list_bindings(call, &plan) && note_unbound(record) && follow(call, &plan, budget);
    for (size_t i = 0; i < plan.bindings.count; i++)
        Py_DECREF(((binding *)plan.bindings.items)[i].value);
    rc_array_free(&plan.bindings);
    return ok;
}

bool rc_record_confirm(rc_recording *call, PyObject *words)
{
    rc_record *record = call->record;
    uint32_t last = record->moment++;
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < PyList_GET_SIZE(words); i++) {
        rc_name *name = name_in(record, words, i);
        const rc_edition *edition = name ? current(record, name) : NULL;
        if (!edition || edition->confirmed >= last)
            continue;
        PyObject *value = Py_XNewRef(PyDict_GetItem(call->looker.namespace, name->name));
        ok = !value || !seems_same(edition, value) || update(call, name, value);
        Py_XDECREF(value);
    }
    return ok;
}

int rc_record_traverse(const rc_record *record, visitproc visit, void *arg)
{
    for (uint32_t i = 0; i < record->names.count; i++)
        Py_VISIT(name_at(record, i)->name);
    int result = 0;
    for (uint32_t i = 0; result == 0 && i < record->editions.count; i++) {
        Py_VISIT(rc_edition_at(record, i)->link.object);
        result = rc_copy_traverse(rc_edition_at(record, i)->copy, visit, arg);
    }
    return result;
}

void rc_record_free(rc_record *record)
{
    for (uint32_t i = 0; i < record->names.count; i++)
        Py_DECREF(name_at(record, i)->name);
    for (uint32_t i = 0; i < record->editions.count; i++) {
        rc_link_drop(&rc_edition_at(record, i)->link);
        rc_copy_free(rc_edition_at(record, i)->copy);
    }
    rc_array_free(&record->names);
    rc_table_free(&record->by_hash);
    rc_array_free(&record->editions);
    rc_array_free(&record->state_numbers);
    rc_states_free(&record->states);
}
