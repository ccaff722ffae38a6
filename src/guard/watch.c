#include "guard/watch.h"

#include "guard/family.h"
#include "os/guard.h"

#include <stdatomic.h>

enum {
    SHORTEST_NAP_NS = 2000000,
    IDLE_NAP_NS = 40000000, /* a process that uses no CPU doesn't grow */
    LONGEST_NAP_NS = 200000000,
    IDLE_CPU_DIVISOR = 8,
    NAP_PER_WORK = 20 /* however many processes there are to read, 5% of a core at most */
};

_Atomic uint64_t rc_watch_room_bytes = UINT64_MAX;

/* All behind RC_LOCK_GUARD. */
static struct {
    int64_t owner;     /* the process that has the watch, or 0 */
    int64_t thread_in; /* the process that has the thread, or 0 */
    int64_t calling_in;
    uint64_t starts; /* so that a look that outlasts its watch is dropped */
    rc_watch_options options;
    rc_watch_state state;
    uint64_t lazy_bytes;        /* resident, but given up by an allocator */
    uint64_t machine_use_bytes; /* the use when the machine was last read */
    uint64_t machine_ns;
    uint64_t exact_ns;
} watch;

static _Thread_local bool on_watch_thread;

/* What one look has read. It is read with no lock held, since it may take long. */
typedef struct {
    uint64_t starts;
    rc_reading own_bytes;
    rc_reading children_bytes; /* the rest is unknown where it was not read */
    rc_reading lazy_bytes;
    rc_os_limit machine;
} readings;

static uint64_t room_of(const rc_watch_state *state)
{
    return rc_excess(state->ceiling_bytes, state->use_bytes);
}

static void settle(void)
{
    rc_watch_state *state = &watch.state;
    rc_bounds bounds = watch.options.limit_bytes
                           ? rc_policy_fixed(watch.options.limit_bytes)
                           : rc_policy_following(watch.machine_use_bytes, &state->machine);
    state->bounds = bounds;
    state->following = !watch.options.limit_bytes;
    state->ceiling_bytes = rc_policy_ceiling(state->ceiling_bytes, bounds, state->use_bytes);
    state->first_ceiling_bytes =
        rc_policy_ceiling(state->first_ceiling_bytes, bounds, state->use_bytes);
    rc_watch_room_bytes = rc_excess(state->first_ceiling_bytes, state->use_bytes);
}

static void apply(const readings *read)
{
    rc_watch_state *state = &watch.state;
    if (read->children_bytes.valid)
        state->children_bytes = read->children_bytes.value;
    if (read->lazy_bytes.valid)
        watch.lazy_bytes = read->lazy_bytes.value;
    state->use_bytes = rc_excess(read->own_bytes.value, watch.lazy_bytes) + state->children_bytes;
    if (read->machine.limit_bytes.valid) {
        state->machine = read->machine;
        watch.machine_use_bytes = state->use_bytes;
        watch.machine_ns = rc_os_now_ns();
    }
    settle();
}

/* Pages that were freed lazily turn into use again unseen, so that figure is soon dropped. */
static bool lazy_figure_is_old(void)
{
    return watch.lazy_bytes && rc_os_now_ns() - watch.exact_ns > rc_policy_time_ns(RC_GIB);
}

static rc_reading measure_children(void)
{
    uint64_t shortages = rc_shortages();
    uint64_t bytes = rc_family_measure();
    return rc_shortages() == shortages ? rc_known(bytes) : RC_UNKNOWN;
}

static rc_status look(rc_look kind, bool machine_too, rc_reading children, rc_watch_state *out)
{
    rc_os_lock(RC_LOCK_GUARD);
    bool watching = watch.owner == rc_os_pid();
    readings read = {.starts = watch.starts, .children_bytes = children};
    const char *root = watch.options.root ? watch.options.root : "";
    machine_too = machine_too && !watch.options.limit_bytes;
    if (lazy_figure_is_old())
        read.lazy_bytes = rc_known(0);
    if (!watching)
        rc_watch_room_bytes = UINT64_MAX; /* a fork's child inherits its parent's */
    rc_os_unlock(RC_LOCK_GUARD);
    if (!watching)
        return RC_ERR_STOPPED;

    if (kind == RC_LOOK_EXACT) {
        read.children_bytes = measure_children();
        read.lazy_bytes = rc_known(rc_os_lazily_freed_bytes());
    }
    if (machine_too)
        rc_os_read_limit(root, &read.machine);
    read.own_bytes = rc_os_held_bytes(rc_os_pid());

    rc_os_lock(RC_LOCK_GUARD);
    watching = watch.owner == rc_os_pid();
    if (watching && read.starts == watch.starts && read.own_bytes.valid) {
        watch.exact_ns = kind == RC_LOOK_EXACT ? rc_os_now_ns() : watch.exact_ns;
        apply(&read);
    }
    *out = watch.state;
    rc_os_unlock(RC_LOCK_GUARD);
    return watching ? RC_OK : RC_ERR_STOPPED;
}

rc_status rc_watch_look(rc_look kind, rc_watch_state *out)
{
    rc_reading children = rc_os_has_children() ? RC_UNKNOWN : rc_known(0);
    return look(kind, kind == RC_LOOK_EXACT, children, out);
}

/* The thread */

static bool is_over(const rc_watch_state *state)
{
    return state->use_bytes > state->ceiling_bytes;
}

/* A child that starts or ends during the walk makes the shares add up to too much. */
static bool confirm(rc_family *family, rc_watch_state *state)
{
    uint64_t began_ns = rc_os_now_ns();
    bool over = rc_watch_look(RC_LOOK_EXACT, state) == RC_OK && is_over(state);
    rc_family_note_walk(family, rc_os_now_ns() - began_ns);
    if (over && state->children_bytes)
        over = rc_watch_look(RC_LOOK_EXACT, state) == RC_OK && is_over(state);
    return over;
}

static void call_back(uint64_t starts, bool breach, const rc_watch_state *state)
{
    rc_os_lock(RC_LOCK_GUARD);
    rc_watch_options options = watch.options;
    rc_watch_callback callback = breach ? options.on_breach : options.on_look;
    callback = watch.owner && watch.starts == starts ? callback : NULL;
    watch.calling_in = callback ? watch.owner : 0;
    rc_os_unlock(RC_LOCK_GUARD);
    if (!callback)
        return;
    callback(state, options.context);
    rc_os_lock(RC_LOCK_GUARD);
    watch.calling_in = 0;
    rc_os_unlock(RC_LOCK_GUARD);
}

static bool interrupt_children(rc_family *family, rc_watch_state *state)
{
    bool beyond = state->use_bytes > state->first_ceiling_bytes;
    uint64_t allowance_bytes = state->bounds.allowance_bytes;
    if (!beyond) {
        rc_family_mark(family);
        return false;
    }
    if (rc_family_growth_bytes(family) < 2 * allowance_bytes)
        return false;
    confirm(family, state);
    int64_t pid = state->use_bytes > state->first_ceiling_bytes ? rc_family_interrupt(family) : 0;
    if (!pid)
        return false;
    rc_os_lock(RC_LOCK_GUARD);
    watch.state.interrupts++;
    watch.state.interrupted_pid = pid;
    watch.state.interrupted_at_bytes = state->use_bytes;
    rc_os_unlock(RC_LOCK_GUARD);
    return true;
}

typedef struct {
    uint64_t starts;
    uint64_t children_bytes;
    bool reads_machine;
    bool follows_children;
    bool interrupts_children;
} plan;

/* False: the watch has stopped, and the thread must end. */
static bool make_plan(plan *out)
{
    rc_os_lock(RC_LOCK_GUARD);
    const rc_watch_state *state = &watch.state;
    uint64_t room_bytes = rc_excess(state->bounds.limit_bytes, state->use_bytes);
    *out = (plan){
        .starts = watch.starts,
        .children_bytes = state->children_bytes,
        .reads_machine = rc_os_now_ns() - watch.machine_ns >= rc_policy_time_ns(room_bytes),
        /* The machine's own figures have the children in them. They matter only near the end. */
        .follows_children = watch.options.limit_bytes || room_bytes < state->bounds.allowance_bytes,
        .interrupts_children = watch.options.interrupts_children,
    };
    bool go_on = watch.owner != 0;
    if (!go_on)
        watch.thread_in = 0;
    rc_os_unlock(RC_LOCK_GUARD);
    return go_on;
}

/* Returns how long it may be until the next look. */
static uint64_t take_turn(const plan *turn, rc_family *family, bool *breached)
{
    uint64_t began_ns = rc_os_now_ns();
    rc_reading children = rc_os_has_children() ? RC_UNKNOWN : rc_known(0);
    if (children.valid || !turn->follows_children)
        rc_family_forget(family);
    else
        children = rc_known(rc_family_poll(family, turn->children_bytes));
    rc_watch_state state;
    if (look(RC_LOOK_QUICK, turn->reads_machine, children, &state) != RC_OK)
        return 0;
    uint64_t work_ns = rc_os_now_ns() - began_ns;

    bool suspect = rc_family_is_suspect(family, room_of(&state));
    /* Unless it rests on a guess, an unanswered breach is not confirmed again. */
    *breached = *breached && is_over(&state) && !state.children_bytes;
    if (!*breached && (is_over(&state) || suspect))
        *breached = confirm(family, &state);
    bool interrupted = turn->interrupts_children && interrupt_children(family, &state);
    call_back(turn->starts, false, &state);
    if (*breached || interrupted)
        call_back(turn->starts, true, &state);
    return rc_max(rc_policy_time_ns(room_of(&state)), work_ns * NAP_PER_WORK);
}

static void *run(void *unused)
{
    on_watch_thread = true;
    rc_family family = {0};
    bool busy = true;
    bool breached = false;
    for (plan turn; make_plan(&turn);) {
        uint64_t nap_ns = take_turn(&turn, &family, &breached);
        nap_ns = rc_min(rc_max(nap_ns, busy ? SHORTEST_NAP_NS : IDLE_NAP_NS), LONGEST_NAP_NS);
        uint64_t cpu_ns = rc_os_cpu_ns();
        bool rung = rc_os_nap_ns(RC_BELL_GUARD, nap_ns);
        busy = rung || rc_os_cpu_ns() - cpu_ns > nap_ns / IDLE_CPU_DIVISOR || family.active;
        breached = breached && !rung;
    }
    rc_family_forget(&family);
    return unused;
}

/* Starting and stopping */

rc_status rc_watch_start(const rc_watch_options *options)
{
    uint64_t shortages = rc_shortages();
    readings read = {.lazy_bytes = rc_known(0)};
    read.children_bytes = rc_known(options->limit_bytes ? rc_family_measure() : 0);
    rc_os_read_limit(options->root ? options->root : "", &read.machine);
    read.own_bytes = rc_os_held_bytes(rc_os_pid());
    if (rc_shortages() != shortages)
        return RC_ERR_NOMEM;
    if (!read.own_bytes.valid || (!options->limit_bytes && !read.machine.limit_bytes.valid))
        return RC_ERR_UNSUPPORTED;

    rc_watch_stop();
    rc_os_lock(RC_LOCK_GUARD);
    rc_status status = watch.thread_in == rc_os_pid() ? RC_OK : rc_os_thread_start(run);
    if (status == RC_OK) {
        watch.owner = watch.thread_in = rc_os_pid();
        watch.starts++;
        watch.options = *options;
        watch.state =
            (rc_watch_state){.ceiling_bytes = UINT64_MAX, .first_ceiling_bytes = UINT64_MAX};
        apply(&read);
        watch.state.start_bytes = watch.state.use_bytes;
    }
    rc_os_unlock(RC_LOCK_GUARD);
    rc_os_ring(RC_BELL_GUARD);
    return status;
}

void rc_watch_stop(void)
{
    for (bool waiting = true; waiting;) {
        rc_os_lock(RC_LOCK_GUARD);
        watch.owner = 0;
        rc_watch_room_bytes = UINT64_MAX;
        waiting = !on_watch_thread && watch.calling_in == rc_os_pid();
        rc_os_unlock(RC_LOCK_GUARD);
        if (waiting)
            rc_os_sleep_ns(SHORTEST_NAP_NS / 10);
    }
}

static void raise_ceiling(bool afresh)
{
    rc_watch_state state;
    if (rc_watch_look(RC_LOOK_QUICK, &state) != RC_OK)
        return;
    rc_os_lock(RC_LOCK_GUARD);
    if (watch.owner) {
        watch.state.ceiling_bytes = UINT64_MAX;
        if (afresh) {
            watch.state.first_ceiling_bytes = UINT64_MAX;
            watch.state.start_bytes = watch.state.use_bytes;
        }
        settle();
    }
    rc_os_unlock(RC_LOCK_GUARD);
    if (rc_policy_time_ns(room_of(&state)) < IDLE_NAP_NS)
        rc_os_ring(RC_BELL_GUARD);
}

void rc_watch_begin(void)
{
    raise_ceiling(true);
}

void rc_watch_forgive(void)
{
    raise_ceiling(false);
}
