/* Refusing allocations, for what a signal can't stop in time: one huge request, one long call of
 * native code, and threads other than the main one.
 *
 * Only allocators whose callers turn a failure into an exception may ask here. */
#ifndef RC_GUARD_GATE_H
#define RC_GUARD_GATE_H

#include "guard/watch.h"

#include <stdatomic.h>

/* With less room than this, every request is counted. */
#define RC_GATE_NEAR_BYTES (64 * RC_MIB)

/* From this size on, every request is examined, and counts as in use while it waits to be filled.
 */
#define RC_GATE_LARGE_BYTES (64 * RC_MIB)

/* Frees garbage. It is called on the favoured thread, before a request is refused. */
typedef void (*rc_gate_relief)(void);

bool rc_gate_examine(uint64_t bytes, rc_gate_relief relief);

/* Whether a request that will be filled may go ahead. Far from the limit it only compares.
 * `relief` may be NULL. */
static inline bool rc_gate_admits(uint64_t bytes, rc_gate_relief relief)
{
    uint64_t room_bytes = atomic_load_explicit(&rc_watch_room_bytes, memory_order_relaxed);
    return (room_bytes > RC_GATE_NEAR_BYTES &&
            bytes < rc_min(room_bytes / 4, RC_GATE_LARGE_BYTES)) ||
           rc_gate_examine(bytes, relief);
}

typedef void (*rc_gate_nudge)(uint64_t thread_id);

/* Names the thread that answers `nudge`, and that rc_watch_forgive() speaks for; or 0. */
void rc_gate_favour(uint64_t thread_id, rc_gate_nudge nudge);
uint64_t rc_gate_favoured(void); /* 0: none */

typedef struct {
    uint64_t count;          /* of all refusals so far; the rest describes the last */
    uint64_t request_bytes;  /* 0: a small one, after many */
    uint64_t unfilled_bytes; /* of the requests just before it */
    rc_watch_state state;
} rc_refusal;

rc_refusal rc_gate_last_refusal(void);

/* Sends a loaded library's own calls of malloc(), realloc() and posix_memalign() through the gate,
 * or back. calloc() is left alone where its pages may never be touched. All share one `relief`. */
void rc_gate_hook_library(const char *library, bool hooked, rc_gate_relief relief);

/* The same for a library whose own allocator maps its memory. Only large mappings are refused: a
 * refused reserve is tried again at a smaller size, so only a large buffer fails. */
void rc_gate_hook_mappings(const char *library, bool hooked);

#endif
