#include "meter/standing.h"

#include "meter/host.h"

void rc_surroundings_read(uint64_t budget_ns, rc_surroundings *out)
{
    *out = (rc_surroundings){0};
    rc_os_read_limit("", &out->limit);
    rc_os_read_children("", rc_os_pid(), budget_ns, &out->children);
}

rc_status rc_standing_read(uint64_t budget_ns, rc_standing *out)
{
    rc_scope *scope;
    rc_status status = rc_scope_begin(&scope);
    if (status == RC_OK)
        status = rc_scope_end(scope, &out->now);
    if (status != RC_OK)
        return status;

    rc_surroundings_read(budget_ns, &out->around);
    rc_os_lock(RC_LOCK_METER);
    out->host_sampled = rc_host_is_sampled();
    rc_os_unlock(RC_LOCK_METER);
    out->hook = rc_allocator_hook_state();
    out->unhooked_sources = rc_allocator_has_others();
    out->card_count = out->now.gpu_count;
    for (size_t i = 0; i < out->card_count; i++)
        rc_driver_read(out->now.gpus[i].ordinal, false, &out->cards[i]);
    if (out->card_count == 0)
        out->card_count = rc_driver_list(out->cards, RC_MAX_GPUS);
    return RC_OK;
}
