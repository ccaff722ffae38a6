#include "gpu/allocator.h"

#include "os/os.h"

#include <stdatomic.h>
#include <string.h>

/* Written by the hook, without a lock. */
typedef struct {
    _Atomic uint64_t live_bytes;
    _Atomic uint64_t peak_live_bytes; /* since the last drain */
    _Atomic uint64_t peak_held_bytes;
    _Atomic uint64_t traffic_bytes;
} device_notes;

/* Under RC_LOCK_ALLOCATOR. */
typedef struct {
    rc_allocator_counters counters; /* the last report; all 0 before the first */
    rc_allocator_ticket ticket;
    bool reported;
    bool hooked;            /* the hook has been active ever since that report */
    rc_highwater live_peak; /* what reports tell of the time since the last drain */
    rc_highwater held_peak;
} device_record;

static device_notes notes[RC_MAX_GPUS];
static device_record records[RC_MAX_GPUS];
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
        records[i].hooked = from_the_first && !records[i].reported;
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
}

rc_allocator_ticket rc_allocator_take_ticket(int ordinal)
{
    uint64_t noted = in_range(ordinal) ? notes[ordinal].traffic_bytes : 0;
    return (rc_allocator_ticket){++tickets, noted};
}

/* The hook must have seen all the traffic that the counters saw, and agree on the live size. */
static bool passes_audit(int ordinal, rc_allocator_ticket ticket, const rc_allocator_counters *now)
{
    const device_record *last = &records[ordinal];
    uint64_t noted_live = notes[ordinal].live_bytes;
    uint64_t noted = notes[ordinal].traffic_bytes;
    uint64_t counted = rc_excess(now->traffic_bytes.value, last->counters.traffic_bytes.value);
    if (!now->traffic_bytes.valid || counted > noted - last->ticket.noted_bytes)
        return false;
    return noted != ticket.noted_bytes || noted_live == now->live_bytes;
}

/* A peak counter that changed was at its new value in between, whether it rose or was reset. */
static uint64_t seen_between(uint64_t before, uint64_t now, uint64_t peak_before, uint64_t peak_now)
{
    return rc_max(rc_max(before, now), peak_now != peak_before ? peak_now : 0);
}

/* Without a hook, the most that can have been live is reached if every allocation came before
 * every free. The peak counter alone proves nothing: the user may have reset it. */
static void estimate_peaks(device_record *device, const rc_allocator_counters *now)
{
    const rc_allocator_counters *old = &device->counters;
    rc_highwater live = {
        seen_between(old->live_bytes, now->live_bytes, old->peak_live_bytes, now->peak_live_bytes),
        RC_NO_CEILING};
    rc_highwater held = {
        seen_between(old->held_bytes, now->held_bytes, old->peak_held_bytes, now->peak_held_bytes),
        RC_NO_CEILING};
    if (now->traffic_bytes.valid && now->traffic_bytes.value >= old->traffic_bytes.value) {
        uint64_t traffic = now->traffic_bytes.value - old->traffic_bytes.value;
        uint64_t ceiling = (old->live_bytes + now->live_bytes + traffic) / 2;
        if (ceiling >= live.seen_bytes)
            live.ceiling_bytes = ceiling;
        if (traffic == 0)
            held.ceiling_bytes = held.seen_bytes;
    }
    rc_highwater_merge(&device->live_peak, live);
    rc_highwater_merge(&device->held_peak, held);
}

/* Notes tell of changes only, so they start from a report. */
static void start_notes(int ordinal, rc_allocator_ticket ticket, uint64_t live_bytes)
{
    uint64_t stale = notes[ordinal].live_bytes;
    if (notes[ordinal].traffic_bytes == ticket.noted_bytes)
        atomic_compare_exchange_strong(&notes[ordinal].live_bytes, &stale, live_bytes);
}

rc_status rc_allocator_report(int ordinal, rc_allocator_ticket ticket,
                              const rc_allocator_counters *counters)
{
    if (!in_range(ordinal))
        return RC_ERR_LIMIT;
    rc_os_lock(RC_LOCK_ALLOCATOR);
    device_record *device = &records[ordinal];
    if (ticket.order > device->ticket.order) { /* else another thread has brought newer figures */
        if (device->hooked && !passes_audit(ordinal, ticket, counters))
            set_hook(RC_HOOK_FAILED, false);
        if (!device->hooked) {
            estimate_peaks(device, counters);
            start_notes(ordinal, ticket, counters->live_bytes);
        }
        device->counters = *counters;
        device->ticket = ticket;
        device->reported = true;
        device->hooked = hook_state == RC_HOOK_ACTIVE;
        in_use |= (uint32_t)1 << ordinal;
        owner = rc_os_pid();
    }
    rc_os_unlock(RC_LOCK_ALLOCATOR);
    return RC_OK;
}

static rc_allocator_stretch drain_device(int ordinal)
{
    device_record *device = &records[ordinal];
    rc_allocator_stretch out = {device->counters.live_bytes, device->counters.held_bytes,
                                device->live_peak, device->held_peak};
    device->live_peak = device->held_peak = rc_highwater_at(0);
    uint64_t noted_live_peak = atomic_exchange(&notes[ordinal].peak_live_bytes, 0);
    uint64_t noted_held_peak = atomic_exchange(&notes[ordinal].peak_held_bytes, 0);
    if (device->hooked) {
        out.live_bytes = notes[ordinal].live_bytes;
        out.held_bytes = rc_max(out.held_bytes, out.live_bytes);
        rc_highwater_merge(&out.live_peak, rc_highwater_at(noted_live_peak));
        rc_highwater_merge(&out.held_peak, rc_highwater_at(noted_held_peak));
    }
    rc_highwater_merge(&out.live_peak, rc_highwater_at(out.live_bytes));
    rc_highwater_merge(&out.held_peak, rc_highwater_at(out.held_bytes));
    return out;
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
    hook_state = RC_HOOK_ABSENT;
    in_use = 0;
    rc_os_unlock(RC_LOCK_ALLOCATOR);
}
