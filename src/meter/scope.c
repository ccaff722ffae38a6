/* Scopes. There is one peak counter for RAM and one for each GPU, however many scopes are open:
 * at each boundary the stretch since the last one is folded into all of them. */
#include "meter/scope.h"

#include "gpu/allocator.h"
#include "gpu/driver.h"
#include "meter/host.h"
#include "meter/layout.h"
#include "os/copies.h"

#include <stdlib.h>

typedef struct {
    uint64_t start_bytes; /* 0 for a device that came into use later */
    rc_highwater live_peak;
    rc_highwater held_peak;
} gpu_track;

struct rc_scope {
    rc_scope *previous;
    rc_scope *next;
    int64_t pid;
    uint64_t start_ns;
    uint64_t start_cpu_ns;
    rc_reading start_bytes;
    rc_highwater peak;
    gpu_track gpus[RC_MAX_GPUS];
};

typedef struct {
    rc_host_stretch host;
    uint32_t devices;
    rc_allocator_stretch gpus[RC_MAX_GPUS];
} boundary;

static rc_scope *open_scopes; /* under RC_LOCK_METER */

/* Other copies of the library restart the same counter, and hand over what it stood at. */
static rc_host_stretch read_host(bool restart)
{
    rc_os_copies_lock();
    rc_host_stretch stretch = rc_host_read(restart);
    rc_highwater missed = rc_os_copies_take();
    if (!rc_host_is_sampled()) {
        if (restart)
            rc_os_copies_tell(stretch.peak);
        rc_highwater_merge(&stretch.peak, missed);
    }
    rc_os_copies_unlock();
    return stretch;
}

static void cross_boundary(bool restart, boundary *out)
{
    out->host = read_host(restart);
    out->devices = rc_allocator_drain(out->gpus);
    for (rc_scope *scope = open_scopes; scope; scope = scope->next) {
        rc_highwater_merge(&scope->peak, out->host.peak);
        for (int i = 0; i < RC_MAX_GPUS && out->devices >> i; i++) {
            if (out->devices >> i & 1) {
                rc_highwater_merge(&scope->gpus[i].live_peak, out->gpus[i].live_peak);
                rc_highwater_merge(&scope->gpus[i].held_peak, out->gpus[i].held_peak);
            }
        }
    }
}

rc_status rc_scope_begin(rc_scope **out)
{
    if (!out)
        return RC_ERR_INVALID;
    rc_scope *scope = *out = calloc(1, sizeof *scope);
    if (!scope)
        return RC_ERR_NOMEM;

    boundary start;
    rc_os_lock(RC_LOCK_METER);
    cross_boundary(true, &start);
    scope->start_bytes = start.host.now.resident_bytes;
    scope->peak = rc_highwater_at(scope->start_bytes.value);
    for (int i = 0; i < RC_MAX_GPUS; i++)
        if (start.devices >> i & 1)
            scope->gpus[i] =
                (gpu_track){start.gpus[i].live_bytes, rc_highwater_at(start.gpus[i].live_bytes),
                            rc_highwater_at(start.gpus[i].held_bytes)};
    scope->next = open_scopes;
    if (open_scopes)
        open_scopes->previous = scope;
    open_scopes = scope;
    rc_os_unlock(RC_LOCK_METER);

    scope->pid = rc_os_pid();
    scope->start_cpu_ns = rc_os_cpu_ns();
    scope->start_ns = rc_os_now_ns();
    return RC_OK;
}

static rc_host_usage host_usage(const rc_scope *scope, const rc_os_memory *now, bool inherited)
{
    if (!scope->start_bytes.valid || !now->resident_bytes.valid)
        return (rc_host_usage){.valid = false};
    uint64_t start = scope->start_bytes.value;
    return (rc_host_usage){
        .valid = true,
        .exact = !inherited && rc_highwater_exact(scope->peak, now->tolerance_bytes),
        .start_bytes = start,
        .end_bytes = now->resident_bytes.value,
        .delta_bytes = (int64_t)now->resident_bytes.value - (int64_t)start,
        .peak_bytes = scope->peak.seen_bytes - start,
        .tolerance_bytes = now->tolerance_bytes,
    };
}

static rc_gpu_usage gpu_usage(int ordinal, const gpu_track *track, const rc_allocator_stretch *now)
{
    return (rc_gpu_usage){
        .ordinal = ordinal,
        .exact = rc_highwater_exact(track->live_peak, 0),
        .start_bytes = track->start_bytes,
        .end_bytes = now->live_bytes,
        .delta_bytes = (int64_t)now->live_bytes - (int64_t)track->start_bytes,
        .peak_bytes = track->live_peak.seen_bytes - track->start_bytes,
        .cached_bytes = rc_excess(now->held_bytes, now->live_bytes),
        .cached_known = now->held_known,
    };
}

/* Fills all but the driver's figures. The caller holds RC_LOCK_METER. */
static void summarise(rc_scope *scope, rc_measurement *out, rc_scope_detail *detail)
{
    bool inherited = scope->pid != rc_os_pid(); /* a fork's CPU clock starts at 0 */
    out->seconds = (double)(rc_os_now_ns() - scope->start_ns) / 1e9;
    out->cpu_seconds = (double)(rc_os_cpu_ns() - (inherited ? 0 : scope->start_cpu_ns)) / 1e9;
    boundary end;
    cross_boundary(false, &end);
    out->host = host_usage(scope, &end.host.now, inherited);
    out->gpu_count = 0;
    for (int i = 0; i < RC_MAX_GPUS; i++) {
        if (end.devices >> i & 1)
            out->gpus[out->gpu_count++] = gpu_usage(i, &scope->gpus[i], &end.gpus[i]);
        if (detail)
            detail->held_peaks[i] = scope->gpus[i].held_peak;
    }
    if (detail)
        detail->mapped_bytes = end.host.now.mapped_bytes;
}

/* Last, and outside the lock: the driver is slow, and loading it takes RAM. */
static void ask_driver(rc_measurement *out)
{
    for (size_t i = 0; i < out->gpu_count; i++) {
        rc_gpu_usage *gpu = &out->gpus[i];
        rc_card card;
        rc_driver_read(gpu->ordinal, true, &card);
        gpu->capacity_bytes = card.capacity_bytes;
        gpu->shares_ram = card.shares_ram;
        /* A figure below what the allocator holds is some other process's, under our id. */
        uint64_t held = gpu->end_bytes + gpu->cached_bytes;
        if (gpu->cached_known && card.own_bytes.valid && card.own_bytes.value >= held)
            gpu->other_bytes = rc_known(card.own_bytes.value - held);
    }
}

static rc_status read_scope(rc_scope *scope, rc_measurement *out, rc_scope_detail *detail)
{
    if (!scope || !out)
        return RC_ERR_INVALID;
    rc_os_lock(RC_LOCK_METER);
    summarise(scope, out, detail);
    rc_os_unlock(RC_LOCK_METER);
    ask_driver(out);
    return RC_OK;
}

rc_status rc_scope_read_as(rc_scope *scope, void *out, const rc_layout *layout)
{
    if (!out || !rc_layout_is_sound(layout))
        return RC_ERR_INVALID;
    rc_measurement measured = {0};
    rc_status status = read_scope(scope, &measured, NULL);
    if (status == RC_OK)
        rc_layout_write(&measured, layout, out);
    return status;
}

rc_status rc_scope_read_detail(rc_scope *scope, rc_scope_detail *out)
{
    return read_scope(scope, &out->measured, out);
}

rc_status rc_scope_end_as(rc_scope *scope, void *out, const rc_layout *layout)
{
    if (!scope)
        return RC_ERR_INVALID;
    rc_status status = out ? rc_scope_read_as(scope, out, layout) : RC_OK;
    rc_os_lock(RC_LOCK_METER);
    *(scope->previous ? &scope->previous->next : &open_scopes) = scope->next;
    if (scope->next)
        scope->next->previous = scope->previous;
    if (!open_scopes)
        rc_host_rest();
    rc_os_unlock(RC_LOCK_METER);
    free(scope);
    return status;
}

bool rc_scope_any_open(void)
{
    rc_os_lock(RC_LOCK_METER);
    bool any = open_scopes != NULL;
    rc_os_unlock(RC_LOCK_METER);
    return any;
}
