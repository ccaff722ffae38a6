/* The record of a namespace: for each name, its editions, each with the moments that it lasted.
 *
 * Every moment checks what each name is bound to. Looking into the values costs more, so that is
 * done for the names that a cell mentions, and for the others, cheapest first, within a budget. */
#ifndef RC_EXT_TIMELINE_RECORD_H
#define RC_EXT_TIMELINE_RECORD_H

#include "ext/timeline/copy.h"
#include "ext/timeline/look.h"

#include "timeline/states.h"

#define RC_NO_EDITION UINT32_MAX

typedef struct {
    uintptr_t address; /* 0 while the name is unbound */
    uintptr_t type;
    uint64_t digest;
    rc_link link;
    rc_copy *copy;
    uint32_t earlier;   /* the name's edition before this one */
    uint32_t origin;    /* the first of its unbroken run of editions that seem to be one object */
    uint32_t first;     /* the moment that found it */
    uint32_t confirmed; /* the last moment that looked into it; after that it may have changed */
    uint32_t first_state;
    uint8_t state_count; /* of the random generators in it */
    bool droppable;      /* it has ended, and its copy is not tiny */
    bool atom;
    bool partial; /* an equal digest doesn't prove an equal value */
    bool opaque;  /* the digest tells nothing of its content */
} rc_edition;

typedef struct {
    PyObject *name;
    uintptr_t foreign; /* the value's address while the frontend, not the user, has bound it */
    uint32_t latest;
    uint32_t next; /* the name that followed it in the namespace, as a guess for next time */
    uint32_t seen;
    uint32_t mentioned;
    uint32_t work; /* of the last look */
} rc_name;

/* Starts as {0}. */
typedef struct {
    rc_array names;
    rc_table by_hash;
    rc_array editions;
    rc_array state_numbers;
    rc_states states;
    size_t copy_bytes;     /* of those that are not tiny */
    size_t old_copy_bytes; /* the part whose editions have ended */
    uint32_t moment;
} rc_record;

/* What one call works with. */
typedef struct {
    rc_record *record;
    rc_looker looker;
    PyObject *hidden;     /* a dict of the names that the frontend has bound */
    PyObject *read_state; /* gives a random generator's state as bytes */
} rc_recording;

static inline rc_edition *rc_edition_at(const rc_record *record, uint32_t index)
{
    return (rc_edition *)record->editions.items + index;
}

/* Those that return false or NULL have set an exception. */

/* Adds a moment. `words` is a list of those in the cell, and `budget` is in a digest's steps. */
bool rc_record_add(rc_recording *call, PyObject *words, uint64_t budget);

/* Before a cell runs: looks into the names that it mentions, if the last moment passed them over.
 */
bool rc_record_confirm(rc_recording *call, PyObject *words);

/* What it takes to go back to `moment`; see recall.c. The last moment must have had no budget. */
PyObject *rc_record_recall(rc_recording *call, uint32_t moment, PyObject *maybe_assigned,
                           PyObject *assigned);

/* Adds the state in a bytes object, which it takes over, and which may be NULL after an error. */
bool rc_record_add_state(rc_record *record, PyObject *bytes, uint32_t earlier, uint32_t *out);

/* Shows its names, weak references and constants, so that a walk of the heap knows them for ours.
 */
int rc_record_traverse(const rc_record *record, visitproc visit, void *arg);

void rc_record_free(rc_record *record);

#endif
