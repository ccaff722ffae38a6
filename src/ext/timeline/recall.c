/* Comparing the namespace with an earlier moment, and finding that moment's values again.
 *
 * An object with a link is known for sure. One without, such as a list, is taken for the same only
 * if its content bears that out, or if a name has had its address ever since. */
#include "ext/timeline/record.h"

/* As in reclaim/_back/rollback.py. */
typedef enum { LATER, FOUND, CHANGED, FREED, UNKNOWN } verdict;

typedef struct {
    PyObject *name;
    const rc_edition *then; /* NULL if the name was unbound */
    const rc_edition *now;
    PyObject *bound;  /* its value now */
    PyObject *object; /* its object of that moment, once found */
} question;

typedef struct {
    rc_recording *call;
    uint32_t moment;
    question *questions;
    size_t count;
    PyObject *living;    /* by address: the objects known to be those of that moment */
    PyObject *elsewhere; /* by address: all that the names hold now; made when first needed */
} recall;

static const rc_edition *edition_as_of(const rc_record *record, uint32_t index, uint32_t moment)
{
    while (index != RC_NO_EDITION && rc_edition_at(record, index)->first > moment)
        index = rc_edition_at(record, index)->earlier;
    const rc_edition *edition = index == RC_NO_EDITION ? NULL : rc_edition_at(record, index);
    return edition && edition->address ? edition : NULL;
}

static PyObject *at_address(PyObject *objects, const rc_edition *edition)
{
    PyObject *address = PyLong_FromUnsignedLongLong(edition->address);
    PyObject *object = address ? PyDict_GetItem(objects, address) : NULL;
    Py_XDECREF(address);
    rc_ext_forgive();
    return object && (uintptr_t)Py_TYPE(object) == edition->type ? object : NULL;
}

/* The object, if the name itself leads to it. A freed object often leaves its address to the next
 * value of the same name, so an assignment in a cell speaks against it. */
static PyObject *own_object(const question *each, PyObject *maybe_assigned, PyObject *assigned)
{
    const rc_edition *then = each->then;
    if (then->link.kind != RC_LINK_NONE)
        return rc_link_target(&then->link);
    if (!each->now)
        return NULL;
    bool equal = each->now->digest == then->digest;
    if (then->atom && !(equal && then->partial))
        return equal ? each->bound : NULL;
    if (each->now->origin != then->origin)
        return NULL;
    if (equal && !then->partial)
        return each->bound;
    return PySet_Contains(equal ? assigned : maybe_assigned, each->name) ? NULL : each->bound;
}

static bool begin(recall *search, PyObject *maybe_assigned, PyObject *assigned)
{
    const rc_record *record = search->call->record;
    for (size_t i = 0; i < record->names.count; i++) {
        const rc_name *name = (rc_name *)record->names.items + i;
        question *each = &search->questions[search->count++];
        *each = (question){.name = name->name,
                           .then = edition_as_of(record, name->latest, search->moment),
                           .now = edition_as_of(record, name->latest, record->moment)};
        PyObject *bound = PyDict_GetItem(search->call->looker.namespace, name->name);
        if (each->now && each->now->address == (uintptr_t)bound)
            each->bound = Py_NewRef(bound);
        else
            each->now = NULL; /* perhaps another thread has just changed it */
        each->object = each->then ? Py_XNewRef(own_object(each, maybe_assigned, assigned)) : NULL;
        if (!each->object || each->then->atom)
            continue;
        PyObject *address = PyLong_FromVoidPtr(each->object);
        bool ok = address && PyDict_SetItem(search->living, address, each->object) == 0;
        Py_XDECREF(address);
        if (!ok)
            return false;
    }
    return true;
}

static bool is_untouched(const question *each)
{
    return each->object && each->object == each->bound && each->now->digest == each->then->digest;
}

/* Whatever an untouched value holds now, it held then. */
static bool gather(recall *search)
{
    if (search->elsewhere)
        return true;
    rc_looker *looker = &search->call->looker;
    bool ok = (search->elsewhere = PyDict_New()) != NULL;
    for (size_t i = 0; ok && i < search->count; i++) {
        const question *each = &search->questions[i];
        looker->gathered = is_untouched(each) ? search->living : search->elsewhere;
        ok = !each->bound || rc_look(looker, each->bound);
    }
    looker->gathered = search->elsewhere;
    ok = ok && rc_look(looker, search->call->hidden); /* the outputs */
    looker->gathered = NULL;
    return ok;
}

/* Takes over `object`, which may be NULL, and keeps it if it is as it was. -1 on error. */
static int try_object(recall *search, question *each, PyObject *object)
{
    rc_looker *looker = &search->call->looker;
    if (!object)
        return FREED;
    Py_XSETREF(each->object, object);
    if (!rc_look(looker, object))
        return -1;
    return looker->digest.value == each->then->digest ? FOUND : CHANGED;
}

static int try_copy(recall *search, question *each)
{
    if (!each->then->atom && each->then->confirmed < search->moment)
        return UNKNOWN;
    PyObject *rebuilt = rc_copy_rebuild(each->then->copy, search->living);
    if (!rebuilt && PyErr_Occurred()) { /* a key's own __hash__ may raise anything */
        if (!PyErr_ExceptionMatches(PyExc_Exception))
            return -1;
        rc_ext_forgive();
    }
    return try_object(search, each, rebuilt);
}

static int judge(recall *search, question *each)
{
    const rc_edition *then = each->then;
    if (each->object)
        return try_object(search, each, Py_NewRef(each->object));
    if (then->atom && then->copy)
        return try_copy(search, each);
    if (then->link.kind != RC_LINK_NONE && !then->copy)
        return FREED;
    if (!gather(search))
        return -1;
    PyObject *living = at_address(search->living, then);
    if (living)
        return try_object(search, each, Py_NewRef(living));
    if (then->copy)
        return try_copy(search, each);
    bool refuted = each->now && each->now->origin == then->origin;
    PyObject *moved = then->opaque || refuted ? NULL : at_address(search->elsewhere, then);
    int found = try_object(search, each, Py_XNewRef(moved));
    return found == CHANGED ? FREED : found;
}

/* A (generator, state) pair for each; the generators are those of the last look, or None. */
static PyObject *states_of(const recall *search, const rc_edition *edition, bool found)
{
    const uint32_t *numbers = search->call->record->state_numbers.items;
    const rc_array *met = &search->call->looker.generators;
    PyObject *pairs = PyList_New(0);
    for (size_t i = 0; i < edition->state_count; i++) {
        PyObject *generator = found && i < met->count ? ((PyObject **)met->items)[i] : Py_None;
        rc_list_add(&pairs, Py_BuildValue("(OI)", generator, numbers[edition->first_state + i]));
    }
    return pairs;
}

/* Adds (name, verdict, value, states) to the list, unless there is nothing to do. Where a name's
 * own generator was freed, the value is the address that it had. */
static void answer(recall *search, question *each, PyObject **answers)
{
    const rc_edition *then = each->then;
    if (!then) {
        if (each->now)
            rc_list_add(answers, Py_BuildValue("(OiO[])", each->name, LATER, Py_None));
        return;
    }
    if (is_untouched(each) && (then->state_count == 0 || then == each->now))
        return;
    int outcome = judge(search, each);
    if (outcome < 0) {
        Py_CLEAR(*answers);
        return;
    }
    if (then->confirmed < search->moment && (outcome == CHANGED || then->state_count > 0))
        outcome = UNKNOWN;
    bool found = outcome == FOUND;
    bool revivable = outcome == FREED && then->opaque;
    rc_list_add(answers,
                Py_BuildValue("(OiNN)", each->name, outcome,
                              found ? Py_NewRef(each->object) : PyLong_FromSize_t(then->address),
                              found || revivable ? states_of(search, then, found) : PyList_New(0)));
}

PyObject *rc_record_recall(rc_recording *call, uint32_t moment, PyObject *maybe_assigned,
                           PyObject *assigned)
{
    uint64_t shortages = rc_shortages(); /* what could not be rebuilt would pass for freed */
    recall search = {.call = call, .moment = moment, .living = PyDict_New()};
    search.questions = calloc(call->record->names.count + 1, sizeof *search.questions);
    PyObject *answers = NULL;
    if (!search.questions)
        PyErr_NoMemory();
    else if (search.living && begin(&search, maybe_assigned, assigned))
        answers = PyList_New(0);
    for (size_t i = 0; answers && i < search.count; i++)
        answer(&search, &search.questions[i], &answers);
    if (answers && !rc_ext_had_memory(shortages))
        Py_CLEAR(answers);
    for (size_t i = 0; i < search.count; i++) {
        Py_XDECREF(search.questions[i].bound);
        Py_XDECREF(search.questions[i].object);
    }
    free(search.questions);
    Py_XDECREF(search.living);
    Py_XDECREF(search.elsewhere);
    return answers;
}
