#include "guard/family.h"

#include "os/guard.h"
#include "os/os.h"
#include "os/processes.h"

/* The time between two searches or walks, as a multiple of what one took. */
enum { REST_PER_SEARCH = 20, REST_PER_WALK = 50, CULPRIT_DIVISOR = 4 };

typedef struct {
    rc_process_state state;
    uint64_t use_bytes;
    uint64_t counted_bytes; /* its growth, as far as polls have added it */
    uint64_t marked_bytes;
    bool seen;
} member;

uint64_t rc_family_measure(void)
{
    rc_os_children children;
    rc_os_read_children("", rc_os_pid(), UINT64_MAX, &children);
    return children.own_bytes.valid ? children.own_bytes.value : children.least_bytes;
}

static member *members_of(const rc_family *family)
{
    return family->members.items;
}

static bool has(const rc_family *family, int64_t pid)
{
    for (size_t i = 0; i < family->members.count; i++)
        if (members_of(family)[i].state.pid == pid)
            return true;
    return false;
}

/* Ids are listed in rising order, so a parent comes first unless they have wrapped around. */
static bool adopt_children(rc_family *family, const rc_array *pids)
{
    bool orphans = false;
    size_t count = family->members.count;
    for (size_t i = 0; i < pids->count; i++) {
        int64_t pid = ((const int64_t *)pids->items)[i];
        rc_process_state state;
        if (has(family, pid) || rc_os_process_look(pid, &state) != RC_OK || state.ended)
            continue;
        bool ours = state.parent == rc_os_pid() || has(family, state.parent);
        member *added = ours ? rc_array_push(&family->members, sizeof *added) : NULL;
        if (added)
            *added = (member){.state = state};
        orphans |= !ours && state.parent > pid;
    }
    return orphans && family->members.count > count;
}

static void search(rc_family *family)
{
    uint64_t began_ns = rc_os_now_ns();
    rc_reading newest = rc_os_newest_pid();
    if (began_ns < family->next_search_ns ||
        (newest.valid && family->newest_pid.valid && newest.value == family->newest_pid.value))
        return;
    uint64_t shortages = rc_shortages();
    rc_array pids = {0};
    if (rc_os_processes_list(&pids) == RC_OK)
        while (adopt_children(family, &pids)) {
        }
    rc_array_free(&pids);
    family->newest_pid = rc_shortages() == shortages ? newest : RC_UNKNOWN;
    family->next_search_ns = began_ns + (rc_os_now_ns() - began_ns) * REST_PER_SEARCH;
}

/* False: it has ended. */
static bool refresh(rc_family *family, member *child, uint64_t *total_bytes)
{
    rc_process_state now;
    rc_reading use = rc_os_held_bytes(child->state.pid);
    bool alive = rc_os_process_look(child->state.pid, &now) == RC_OK && !now.ended &&
                 now.start_ticks == child->state.start_ticks;
    uint64_t faults = alive ? rc_excess(now.faults, child->seen ? child->state.faults : 0) : 0;
    if (alive && !child->seen) {
        /* A fork begins with its parent's pages, and adds nothing until it writes to them. */
        child->use_bytes = now.forked ? rc_min(use.value, rc_os_held_bytes(now.parent).value) : 0;
        child->marked_bytes = use.value;
    }
    uint64_t counted = alive ? rc_excess(child->counted_bytes + use.value, child->use_bytes) : 0;
    *total_bytes = rc_excess(*total_bytes + counted, child->counted_bytes);
    family->active |= faults > 0;
    if (alive && now.forked)
        family->unseen_bytes += faults * rc_os_page_bytes();
    if (alive)
        *child = (member){now, use.value, counted, rc_min(child->marked_bytes, use.value), true};
    return alive;
}

uint64_t rc_family_poll(rc_family *family, uint64_t known_bytes)
{
    search(family);
    family->active = false;
    member *members = members_of(family);
    for (size_t i = family->members.count; i-- > 0;)
        if (!refresh(family, &members[i], &known_bytes))
            members[i] = members[--family->members.count];
    return known_bytes;
}

bool rc_family_is_suspect(const rc_family *family, uint64_t room_bytes)
{
    return family->unseen_bytes > room_bytes && rc_os_now_ns() >= family->next_walk_ns;
}

void rc_family_note_walk(rc_family *family, uint64_t took_ns)
{
    family->unseen_bytes = 0;
    family->next_walk_ns = rc_os_now_ns() + took_ns * REST_PER_WALK;
}

void rc_family_mark(rc_family *family)
{
    for (size_t i = 0; i < family->members.count; i++)
        members_of(family)[i].marked_bytes = members_of(family)[i].use_bytes;
}

static uint64_t growth_of(const member *child)
{
    return rc_excess(child->use_bytes, child->marked_bytes);
}

uint64_t rc_family_growth_bytes(const rc_family *family)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < family->members.count; i++)
        bytes += growth_of(&members_of(family)[i]);
    return bytes;
}

int64_t rc_family_interrupt(rc_family *family)
{
    const member *members = members_of(family);
    const member *largest = NULL;
    for (size_t i = 0; i < family->members.count; i++)
        if (growth_of(&members[i]) > (largest ? growth_of(largest) : 0))
            largest = &members[i];
    for (size_t i = 0; largest && i < family->members.count; i++)
        if (growth_of(&members[i]) > growth_of(largest) / CULPRIT_DIVISOR)
            rc_os_interrupt(members[i].state.pid, members[i].state.start_ticks);
    rc_family_mark(family);
    return largest ? largest->state.pid : 0;
}

void rc_family_forget(rc_family *family)
{
    rc_array_free(&family->members);
    *family = (rc_family){0};
}
