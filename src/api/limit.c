/* The public limit. The watch finds growth past a ceiling; a program wants to hear of each
 * crossing of the limit itself, once. */
#include "api/error.h"
#include "base/size.h"
#include "guard/watch.h"
#include "os/copies.h"

typedef struct {
    int64_t owner; /* the process that set it, or 0 */
    uint64_t bytes;
    rc_limit_callback callback;
    void *context;
    bool over;
    bool reached;
} limit;

/* Under RC_LOCK_GUARD. A watch has its limit's number for a context, so an outdated one is mute. */
static limit current;
static uintptr_t current_number;

static void notice(const rc_watch_state *state, bool surely_over, void *number)
{
    rc_os_lock(RC_LOCK_GUARD);
    limit seen = current;
    bool applies = (uintptr_t)number == current_number;
    bool crossed = applies && surely_over && !current.over;
    if (crossed)
        current.over = current.reached = true;
    else if (applies && state->use_bytes <= state->bounds.limit_bytes)
        current.over = false;
    rc_os_unlock(RC_LOCK_GUARD);
    if (crossed && seen.callback)
        seen.callback(state->use_bytes, state->bounds.limit_bytes, seen.context);
}

/* At a mere look, the children's share is a guess. */
static void on_look(const rc_watch_state *state, void *number)
{
    notice(state, state->use_bytes - state->children_bytes > state->bounds.limit_bytes, number);
}

static void on_breach(const rc_watch_state *state, void *number)
{
    rc_watch_forgive();
    notice(state, state->use_bytes > state->bounds.limit_bytes, number);
}

static rc_status watch(const limit *wanted, uintptr_t number)
{
    if (!wanted->owner) {
        rc_watch_stop();
        return RC_OK;
    }
    rc_watch_options options = {
        .limit_bytes = wanted->bytes,
        .on_look = on_look,
        .on_breach = on_breach,
        .context = (void *)number, /* NOLINT(performance-no-int-to-ptr): it is never followed */
    };
    return rc_watch_start(&options);
}

/* No lock can be held while a watch stops, since its callback may be calling us. So where two
 * threads cross, each goes on until the watch is that of the latest limit. */
static rc_status replace(limit wanted)
{
    rc_watch_stop(); /* first, so that a limit which the old callback sets doesn't outlast ours */
    rc_os_lock(RC_LOCK_GUARD);
    current = wanted;
    uintptr_t applied = current_number++;
    rc_status status = RC_OK;
    while (applied != current_number) {
        applied = current_number;
        wanted = current;
        rc_os_unlock(RC_LOCK_GUARD);
        status = watch(&wanted, applied);
        rc_os_lock(RC_LOCK_GUARD);
    }
    rc_os_unlock(RC_LOCK_GUARD);
    return status;
}

rc_status rc_limit_set(uint64_t limit_bytes, rc_limit_callback callback, void *context)
{
    if (limit_bytes != RC_LIMIT_AUTO && (int64_t)limit_bytes < (int64_t)RC_MIB)
        return rc_problem_set(rc_last_problem(), RC_ERR_INVALID,
                              "A limit is in bytes, and %lld is under 1 MiB.",
                              (long long)limit_bytes);
    rc_os_copies_join();
    rc_status status = replace((limit){
        .owner = rc_os_pid(), .bytes = limit_bytes, .callback = callback, .context = context});
    if (status != RC_OK)
        rc_problem_set(rc_last_problem(), status, "Can't watch this process's memory: %s.",
                       rc_status_text(status));
    return status;
}

bool rc_limit_reached(void)
{
    rc_os_lock(RC_LOCK_GUARD);
    bool reached = current.reached && current.owner == rc_os_pid();
    rc_os_unlock(RC_LOCK_GUARD);
    return reached;
}

void rc_limit_clear(void)
{
    replace((limit){0});
}

rc_status rc_limit_parse(const char *text, uint64_t *limit_bytes)
{
    if (!text || !limit_bytes)
        return rc_problem_set(rc_last_problem(), RC_ERR_INVALID,
                              "rc_limit_parse() needs text and a place for the limit, not NULL.");
    uint64_t bytes = RC_LIMIT_AUTO;
    rc_os_limit machine;
    uint64_t shortages = rc_shortages();
    rc_os_read_limit("", &machine);
    if (rc_shortages() != shortages && strchr(text, '%'))
        return rc_problem_set(rc_last_problem(), RC_ERR_NOMEM,
                              "Can't read this machine's limit: out of memory.");
    const char *flaw =
        strcmp(text, "auto") == 0 ? NULL : rc_size_parse_limit(text, machine.limit_bytes, &bytes);
    if (flaw)
        return rc_problem_set(rc_last_problem(), RC_ERR_INVALID, "A limit can't be '%.64s': %s.",
                              text, flaw);
    *limit_bytes = bytes;
    return RC_OK;
}
