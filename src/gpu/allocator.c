#include "gpu/allocator.h"

#include "os/os.h"

#include <stdatomic.h>
#include <string.h>

/* Written by the hook, without a lock. */
typedef struct {
    _Atomic uint64_t live_bytes;
    _Atomic uint64_t peak_live_bytes; /* since the last drain */
    _Atomic uint64_t peak_held_bytes;
    _Atomic uint64_t depth_bytes; /* the lowest live size, counted down from UINT64_MAX */
    _Atomic uint64_t traffic_bytes;
} device_notes;

/* Under RC_LOCK_ALLOCATOR. */
typedef struct {
    rc_allocator_counters counters; /* the last report */
    rc_allocator_ticket ticket;
    bool reported;
    bool hooked;       /* the hook has been active ever since that report */
    rc_courses course; /* what reports tell of the time since the last drain */
} source_record;

static device_notes notes[RC_MAX_GPUS];
static source_record records[RC_MAX_SOURCES][RC_MAX_GPUS];
static char source_names[RC_MAX_SOURCES][RC_SOURCE_NAME_BYTES] = {[RC_SOURCE_HOOKED] = "torch"};
static _Atomic rc_hook_state hook_state;
static _Atomic uint64_t tickets;
static uint32_t in_use;
static int64_t owner; /* a fork's child has no use of its parent's devices */

static bool in_range(int ordinal)
{
    return ordinal >= 0 && ordinal < RC_MAX_GPUS;
}

rc_hook_state rc_allocator_hook_state(void)
{
    return hook_state;
}

static void set_hook(rc_hook_state state, bool from_the_first)
{
    if (hook_state == RC_HOOK_FAILED || hook_state == state)
        return;
    hook_state = state;
    for (int i = 0; i < RC_MAX_GPUS; i++)
        records[RC_SOURCE_HOOKED][i].hooked =
            from_the_first && !records[RC_SOURCE_HOOKED][i].reported;
}

void rc_allocator_hook_started(bool from_the_first)
{
    rc_os_lock(RC_LOCK_ALLOCATOR);
    set_hook(RC_HOOK_ACTIVE, from_the_first);
    rc_os_unlock(RC_LOCK_ALLOCATOR);
}

void rc_allocator_hook_stopped(void)
{
    rc_os_lock(RC_LOCK_ALLOCATOR);
    set_hook(RC_HOOK_ABSENT, false);
    rc_os_unlock(RC_LOCK_ALLOCATOR);
}

static void raise_to(_Atomic uint64_t *peak, uint64_t bytes)
{
    uint64_t old = atomic_load(peak);
    while (old < bytes && !atomic_compare_exchange_weak(peak, &old, bytes)) {
    }
}

void rc_allocator_note(int ordinal, int64_t change_bytes, uint64_t live_bytes, uint64_t held_bytes)
{
    if (!in_range(ordinal))
        return;
    device_notes *device = &notes[ordinal];
    /* Traffic moves first: the audit takes unmoved traffic to mean an unmoved live size. */
    device->traffic_bytes += change_bytes < 0 ? -(uint64_t)change_bytes : (uint64_t)change_bytes;
    atomic_store_explicit(&device->live_bytes, live_bytes, memory_order_release);
    raise_to(&device->peak_live_bytes, live_bytes);
    raise_to(&device->peak_held_bytes, held_bytes);
    raise_to(&device->depth_bytes, UINT64_MAX - live_bytes);
}

rc_status rc_allocator_source(const char *name, int *out)
{
    size_t length = strlen(name);
    if (length == 0 || length >= RC_SOURCE_NAME_BYTES)
        return RC_ERR_INVALID;
    rc_os_lock(RC_LOCK_ALLOCATOR);
    int source = 0;
    while (source < RC_MAX_SOURCES && *source_names[source] &&
           strcmp(source_names[source], name) != 0)
        source++;
    if (source < RC_MAX_SOURCES)
        memcpy(source_names[source], name, length + 1);
    rc_os_unlock(RC_LOCK_ALLOCATOR);
    *out = source;
    return source < RC_MAX_SOURCES ? RC_OK : RC_ERR_LIMIT;
}

bool rc_allocator_has_others(void)
{
    rc_os_lock(RC_LOCK_ALLOCATOR);
    bool any = *source_names[RC_SOURCE_HOOKED + 1] != '\0';
    rc_os_unlock(RC_LOCK_ALLOCATOR);
    return any;
}

rc_allocator_ticket rc_allocator_take_ticket(int ordinal)
{
    uint64_t noted = in_range(ordinal) ? notes[ordinal].traffic_bytes : 0;
    return (rc_allocator_ticket){++tickets, noted};
}

/* The hook must have seen all the traffic that the counters saw, and agree on the live size. */
static bool passes_audit(int ordinal, rc_allocator_ticket ticket, const rc_allocator_counters *now)
{
    const source_record *last = &records[RC_SOURCE_HOOKED][ordinal];
    uint64_t noted_live = notes[ordinal].live_bytes;
    uint64_t noted = notes[ordinal].traffic_bytes;
    uint64_t counted = rc_excess(now->traffic_bytes.value, last->counters.traffic_bytes.value);
    if (!now->traffic_bytes.valid || counted > noted - last->ticket.noted_bytes)
        return false;
    return noted != ticket.noted_bytes || noted_live == now->live_bytes;
}

static void follow_counters(source_record *record, const rc_allocator_counters *now)
{
    const rc_reading zero = rc_known(0);
    const rc_allocator_counters at_birth = {0, zero, zero, zero, zero, zero, false};
    rc_courses next = rc_counters_between(record->reported ? &record->counters : &at_birth, now);
    rc_course_extend(&record->course.live, next.live);
    rc_course_extend(&record->course.held, next.held);
}

/* Notes tell of changes only, so they start from a report. */
static void start_notes(int ordinal, rc_allocator_ticket ticket, uint64_t live_bytes)
{
    uint64_t stale = notes[ordinal].live_bytes;
    if (notes[ordinal].traffic_bytes == ticket.noted_bytes)
        atomic_compare_exchange_strong(&notes[ordinal].live_bytes, &stale, live_bytes);
}

rc_status rc_allocator_report(int source, int ordinal, rc_allocator_ticket ticket,
                              const rc_allocator_counters *counters)
{
    if (!in_range(ordinal) || source < 0 || source >= RC_MAX_SOURCES)
        return RC_ERR_LIMIT;
    rc_os_lock(RC_LOCK_ALLOCATOR);
    source_record *record = &records[source][ordinal];
    if (ticket.order > record->ticket.order) { /* else another thread has brought newer figures */
        if (record->hooked && !passes_audit(ordinal, ticket, counters))
            set_hook(RC_HOOK_FAILED, false);
        if (!record->hooked)
            follow_counters(record, counters);
        if (!record->hooked && source == RC_SOURCE_HOOKED)
            start_notes(ordinal, ticket, counters->live_bytes);
        record->counters = *counters;
        record->ticket = ticket;
        record->reported = true;
        record->hooked = source == RC_SOURCE_HOOKED && hook_state == RC_HOOK_ACTIVE;
        in_use |= (uint32_t)1 << ordinal;
        owner = rc_os_pid();
    }
    rc_os_unlock(RC_LOCK_ALLOCATOR);
    return RC_OK;
}

/* The hook doesn't hear a cache being emptied, which leaves at least the live bytes held. */
static void follow_notes(source_record *record, device_notes *device)
{
    uint64_t live_peak = atomic_exchange(&device->peak_live_bytes, 0);
    uint64_t held_peak = atomic_exchange(&device->peak_held_bytes, 0);
    uint64_t lowest = UINT64_MAX - atomic_exchange(&device->depth_bytes, 0);
    if (!record->hooked)
        return;
    uint64_t live = device->live_bytes;
    uint64_t held = rc_max(record->counters.held_bytes.value, live);
    rc_courses *course = &record->course;
    rc_course_extend(&course->live, (rc_course){live, rc_min(lowest, live),
                                                rc_highwater_at(rc_max(live_peak, live))});
    bool still = lowest == UINT64_MAX;
    rc_course_extend(&course->held, (rc_course){held, still ? held : course->live.floor_bytes,
                                                rc_highwater_at(rc_max(held_peak, held))});
}

static rc_allocator_stretch drain_device(int ordinal)
{
    rc_course live[RC_MAX_SOURCES];
    rc_course held[RC_MAX_SOURCES];
    size_t count = 0;
    bool held_known = true;
    for (int source = 0; source < RC_MAX_SOURCES; source++) {
        source_record *record = &records[source][ordinal];
        if (!record->reported)
            continue;
        if (source == RC_SOURCE_HOOKED)
            follow_notes(record, &notes[ordinal]);
        held_known &= record->counters.held_bytes.valid;
        live[count] = record->course.live;
        held[count] = record->course.held;
        record->course =
            (rc_courses){rc_course_at(live[count].end_bytes), rc_course_at(held[count].end_bytes)};
        count++;
    }
    rc_course all_live = rc_course_sum(live, count);
    rc_course all_held = rc_course_sum(held, count);
    return (rc_allocator_stretch){all_live.end_bytes, all_held.end_bytes, all_live.peak,
                                  all_held.peak, held_known};
}

uint32_t rc_allocator_drain(rc_allocator_stretch out[RC_MAX_GPUS])
{
    rc_os_lock(RC_LOCK_ALLOCATOR);
    uint32_t devices = in_use && owner == rc_os_pid() ? in_use : 0;
    for (int i = 0; i < RC_MAX_GPUS; i++)
        if (devices >> i & 1)
            out[i] = drain_device(i);
    rc_os_unlock(RC_LOCK_ALLOCATOR);
    return devices;
}

uint32_t rc_allocator_devices(void)
{
    rc_os_lock(RC_LOCK_ALLOCATOR);
    uint32_t devices = in_use;
    for (int i = 0; i < RC_MAX_GPUS; i++)
        devices |= (uint32_t)(notes[i].traffic_bytes > 0) << i;
    devices = in_use && owner != rc_os_pid() ? 0 : devices;
    rc_os_unlock(RC_LOCK_ALLOCATOR);
    return devices;
}

void rc_allocator_reset(void)
{
    rc_os_lock(RC_LOCK_ALLOCATOR);
    memset(notes, 0, sizeof notes);
    memset(records, 0, sizeof records);
    memset(source_names + 1, 0, sizeof source_names - sizeof *source_names);
    hook_state = RC_HOOK_ABSENT;
    in_use = 0;
    rc_os_unlock(RC_LOCK_ALLOCATOR);
}
