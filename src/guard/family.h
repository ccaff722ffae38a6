/* Following the RAM of this process's descendants from moment to moment.
 *
 * Counting shared pages once takes a walk of every page table, which is slow and stalls them. So
 * between walks their own counters are read, which tell when the next walk is needed. */
#ifndef RC_GUARD_FAMILY_H
#define RC_GUARD_FAMILY_H

#include "base/array.h"

/* What the descendants add to this process's RAM, by a walk. 0 if it can't be told. */
uint64_t rc_family_measure(void);

/* Starts as {0}. One thread may use it. */
typedef struct {
    rc_array members;
    rc_reading newest_pid; /* at the last search for members */
    uint64_t next_search_ns;
    uint64_t next_walk_ns;
    uint64_t unseen_bytes;
    bool active; /* a member had a page fault since the poll before */
} rc_family;

/* Returns `known_bytes`, moved by as much as the members have grown since the last poll. */
uint64_t rc_family_poll(rc_family *family, uint64_t known_bytes);

/* Whether pages that were copied on write, which no counter shows, may have filled that room.
 * It is false while another walk would cost too much. */
bool rc_family_is_suspect(const rc_family *family, uint64_t room_bytes);
void rc_family_note_walk(rc_family *family, uint64_t took_ns);

/* How much the members have grown since the last mark. */
void rc_family_mark(rc_family *family);
uint64_t rc_family_growth_bytes(const rc_family *family);

/* Interrupts those that account for that growth, and marks. Returns the id of the largest, or 0. */
int64_t rc_family_interrupt(rc_family *family);

void rc_family_forget(rc_family *family);

#endif
