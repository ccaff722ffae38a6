#include "guard/gate.h"

#include "os/dialect.h"
#include "os/guard.h"

#include <errno.h>
#include <stdlib.h>

/* Near the limit, a thread's use is looked at each time that it has asked for this many allowances'
 * worth. It is refused once that is GRACE allowances too high: by then a signal had its chance. */
enum { STEP_DIVISOR = 2, GRACE = 2, GROWTH_DIVISOR = 4 };
#define FIRST_STEP_BYTES (2 * RC_MIB)

/* Large requests that came too close together to have been filled. A join asks for all its arrays,
 * of which each would fit, and only then fills them. */
typedef struct {
    uint64_t bytes;
    uint64_t reserved_bytes; /* without them */
    uint64_t use_bytes;
    uint64_t until_cpu_ns; /* the soonest that they could be full */
} promise;

static _Thread_local struct {
    promise promised;
    uint64_t asked_bytes; /* since its last look */
    uint64_t step_bytes;
    uint64_t use_bytes; /* at its last look */
} thread;

static rc_refusal last_refusal; /* behind RC_LOCK_GUARD */
static _Atomic uint64_t favoured_thread;
static _Atomic rc_gate_nudge favoured_nudge;
static _Atomic rc_gate_relief library_relief;

void rc_gate_favour(uint64_t thread_id, rc_gate_nudge nudge)
{
    favoured_nudge = nudge;
    favoured_thread = thread_id;
}

uint64_t rc_gate_favoured(void)
{
    return favoured_thread;
}

static bool is_favoured(void)
{
    return favoured_thread == rc_os_thread_id();
}

/* What of a promise has been neither filled nor freed. */
static uint64_t unfilled_of(const promise *promised, const rc_watch_state *state)
{
    if (!promised->bytes)
        return 0;
    uint64_t kept_bytes = rc_excess(rc_os_reserved_bytes().value, promised->reserved_bytes);
    uint64_t filled_bytes = rc_excess(state->use_bytes, promised->use_bytes);
    return rc_excess(rc_min(promised->bytes, kept_bytes), filled_bytes);
}

static promise promise_of(uint64_t bytes, uint64_t unfilled_bytes, const rc_watch_state *state)
{
    bytes += unfilled_bytes;
    return (promise){bytes, rc_excess(rc_os_reserved_bytes().value, unfilled_bytes),
                     state->use_bytes, rc_os_cpu_ns() + rc_policy_time_ns(bytes)};
}

static bool would_pass_bound(const rc_watch_state *state, uint64_t bytes, uint64_t unfilled_bytes)
{
    uint64_t ceiling = is_favoured() ? state->ceiling_bytes : state->first_ceiling_bytes;
    uint64_t bound = ceiling + GRACE * state->bounds.allowance_bytes;
    return bytes > rc_excess(bound, state->use_bytes + unfilled_bytes);
}

/* A thread that only churns while the process is over the limit is let be. */
static bool runs_away(const rc_watch_state *state, uint64_t bytes, uint64_t unfilled_bytes)
{
    bool grew = thread.use_bytes &&
                state->use_bytes > thread.use_bytes + thread.step_bytes / GROWTH_DIVISOR;
    return would_pass_bound(state, bytes, unfilled_bytes) &&
           (grew || bytes > state->bounds.allowance_bytes);
}

static void note_refusal(uint64_t bytes, uint64_t unfilled_bytes, const rc_watch_state *state)
{
    uint64_t request_bytes = bytes > state->bounds.allowance_bytes ? bytes : 0;
    rc_os_lock(RC_LOCK_GUARD);
    last_refusal = (rc_refusal){last_refusal.count + 1, request_bytes, unfilled_bytes, *state};
    rc_os_unlock(RC_LOCK_GUARD);
}

/* `is_reserve`: an allocator may be asking for more than it will soon hand out. */
static bool decide(uint64_t bytes, rc_gate_relief relief, bool is_reserve)
{
    bool promises = bytes >= RC_GATE_LARGE_BYTES && !is_reserve;
    bool is_due = promises && rc_os_cpu_ns() < thread.promised.until_cpu_ns;
    promise earlier = is_due ? thread.promised : (promise){0};
    rc_watch_state state;
    if (rc_watch_look(RC_LOOK_QUICK, &state) != RC_OK)
        return true;
    uint64_t unfilled_bytes = unfilled_of(&earlier, &state);
    bool refused = runs_away(&state, bytes, unfilled_bytes);
    if (refused && relief && is_favoured())
        relief();
    if (refused) { /* free heap is no use, and the children may have ended */
        rc_os_trim_heap();
        if (rc_watch_look(RC_LOOK_EXACT, &state) != RC_OK)
            return true;
        unfilled_bytes = unfilled_of(&earlier, &state);
        refused = runs_away(&state, bytes, unfilled_bytes);
    }
    if (!refused && state.use_bytes > state.ceiling_bytes && is_favoured())
        favoured_nudge(favoured_thread); /* on a busy machine, the watch's thread may be late */
    thread.asked_bytes = 0;
    thread.step_bytes = state.bounds.allowance_bytes / STEP_DIVISOR;
    thread.use_bytes = refused ? 0 : state.use_bytes; /* it gets two steps to unwind in */
    if (refused)
        note_refusal(bytes, unfilled_bytes, &state);
    else if (promises)
        thread.promised = promise_of(bytes, unfilled_bytes, &state);
    return !refused;
}

bool rc_gate_examine(uint64_t bytes, rc_gate_relief relief)
{
    if (rc_watch_room_bytes == UINT64_MAX)
        return true;
    uint64_t step_bytes = rc_max(thread.step_bytes, FIRST_STEP_BYTES);
    if (bytes < rc_excess(step_bytes, thread.asked_bytes)) {
        thread.asked_bytes += bytes;
        return true;
    }
    int error = errno;
    bool admitted = decide(bytes, relief, false);
    errno = admitted ? error : ENOMEM;
    return admitted;
}

rc_refusal rc_gate_last_refusal(void)
{
    rc_os_lock(RC_LOCK_GUARD);
    rc_refusal copy = last_refusal;
    rc_os_unlock(RC_LOCK_GUARD);
    return copy;
}

static void *gated_malloc(size_t bytes)
{
    return rc_gate_admits(bytes, library_relief) ? malloc(bytes) : NULL;
}

static void *gated_calloc(size_t count, size_t bytes)
{
    /* calloc() refuses a product that wraps around. */
    return rc_gate_admits(count * bytes, library_relief) ? calloc(count, bytes) : NULL;
}

static void *gated_realloc(void *block, size_t bytes)
{
    uint64_t more_bytes = rc_excess(bytes, rc_os_block_bytes(block));
    return !more_bytes || rc_gate_admits(more_bytes, library_relief) ? realloc(block, bytes) : NULL;
}

static int gated_memalign(void **block, size_t alignment, size_t bytes)
{
    return rc_gate_admits(bytes, library_relief) ? rc_os_memalign(block, alignment, bytes) : ENOMEM;
}

void rc_gate_hook_library(const char *library, bool hooked, rc_gate_relief relief)
{
    library_relief = relief;
    const struct {
        const char *symbol;
        rc_os_function plain;
        rc_os_function gated;
    } calls[] = {
        {"malloc", (rc_os_function)malloc, (rc_os_function)gated_malloc},
        {"realloc", (rc_os_function)realloc, (rc_os_function)gated_realloc},
        {"posix_memalign", (rc_os_function)rc_os_memalign, (rc_os_function)gated_memalign},
    };
    for (size_t i = 0; i < RC_COUNT(calls); i++)
        rc_os_redirect_import(library, calls[i].symbol, hooked ? calls[i].gated : calls[i].plain);
    if (rc_os_calloc_takes_memory())
        rc_os_redirect_import(library, "calloc", (rc_os_function)(hooked ? gated_calloc : calloc));
}

/* No relief: a finalizer might ask the same allocator, which holds its lock. */
static bool admits_mapping(uint64_t bytes)
{
    return bytes < RC_GATE_LARGE_BYTES || decide(bytes, NULL, true);
}

void rc_gate_hook_mappings(const char *library, bool hooked)
{
    rc_os_gate_mappings(library, hooked ? admits_mapping : NULL);
}
