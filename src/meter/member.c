#include "meter/member.h"

#include "os/os.h"

uint64_t rc_member_tolerance(void)
{
    static uint64_t bytes;
    rc_os_memory own;
    if (!bytes) {
        rc_os_lock(RC_LOCK_METER);
        rc_os_read_memory(&own);
        rc_os_unlock(RC_LOCK_METER);
        bytes = rc_max(own.tolerance_bytes, RC_MIB);
    }
    return bytes;
}

/* Takes in the kernel's peak counter. It tells of this stretch only if it moved, or is no higher
 * than what was seen. */
static void take_counter(rc_member *member, const rc_process_memory *memory)
{
    rc_reading counter = memory->peak_bytes;
    uint64_t before_bytes = member->counter_bytes.value;
    bool restarted = counter.value + rc_member_tolerance() < before_bytes;
    if (counter.value > before_bytes || restarted)
        member->top_bytes = rc_max(member->top_bytes, counter.value);
    member->top_is_exact =
        counter.valid && !restarted && counter.value <= member->top_bytes + rc_member_tolerance();
    member->counter_failed |= !counter.valid || (restarted && !member->posts);
    member->counter_bytes = counter;
    member->highest_bytes = rc_max(member->highest_bytes, member->top_bytes);
    member->virtual_peak_bytes = memory->virtual_peak_bytes;
}

static void begin_program(rc_member *member, const rc_process_memory *memory, uint64_t *doubt_bytes)
{
    bool forked = member->process.state.forked;
    *member = (rc_member){
        .process = member->process,
        .share = rc_share_start(memory->bytes, forked),
        .is_new = true,
    };
    member->ends_bytes = member->top_bytes = rc_share_resident(&member->share);
    member->grown_bytes = forked ? 0 : member->ends_bytes;
    take_counter(member, memory);
    *doubt_bytes += memory->bytes[RC_PAGES_FILE] + memory->bytes[RC_PAGES_SHARED];
}

/* A fork starts with its parent's pages and its parent's size, which are no spike of its own.
 * Returns how much it may already have that is not its parent's. */
static uint64_t discount_inheritance(rc_member *fork, rc_member *parent)
{
    uint64_t own_bytes = fork->share.bytes[RC_PAGES_ANONYMOUS];
    uint64_t inherited_bytes = parent ? parent->highest_bytes : fork->top_bytes;
    fork->borrows = parent && rc_os_process_borrows(&fork->process, &parent->process);
    fork->ends_bytes = rc_max(fork->ends_bytes, rc_min(inherited_bytes, fork->top_bytes));
    if (!parent)
        return own_bytes;
    uint64_t old_bytes = rc_excess(parent->share.bytes[RC_PAGES_ANONYMOUS], parent->grown_bytes);
    uint64_t faulted_bytes = fork->process.state.faults * rc_os_page_bytes();
    return fork->borrows ? 0 : rc_excess(own_bytes, old_bytes) + faulted_bytes;
}

rc_member rc_member_start(const rc_process_state *state, rc_member *parent, uint64_t *doubt_bytes)
{
    rc_member member = {.process = rc_os_process_follow(state)};
    rc_process_memory memory;
    if (rc_os_process_memory(&member.process, &memory) != RC_OK)
        return member;
    begin_program(&member, &memory, doubt_bytes);
    if (state->forked)
        *doubt_bytes += discount_inheritance(&member, parent);
    return member;
}

static void take_memory(rc_member *member, const rc_process_memory *memory, uint64_t faults,
                        uint64_t *doubt_bytes)
{
    uint64_t before_bytes = rc_share_resident(&member->share);
    uint64_t own_bytes = member->share.counted[RC_PAGES_ANONYMOUS];
    *doubt_bytes += rc_share_update(&member->share, memory->bytes, faults * rc_os_page_bytes());
    uint64_t now_bytes = rc_share_resident(&member->share);
    member->freed_bytes = rc_min(rc_excess(before_bytes, now_bytes),
                                 rc_excess(own_bytes, member->share.counted[RC_PAGES_ANONYMOUS]));
    member->grown_bytes = rc_excess(now_bytes, before_bytes);
    member->ends_bytes = member->top_bytes = rc_max(before_bytes, now_bytes);
}

bool rc_member_refresh(rc_member *member, uint64_t *doubt_bytes)
{
    const rc_process_state before = member->process.state;
    const rc_process_state *now = &member->process.state;
    rc_status status = rc_os_process_refresh(&member->process);
    if (status == RC_ERR_GONE)
        return false;
    member->is_new = false;
    member->reported_bytes = member->counter_bytes.value;
    member->grown_bytes = member->freed_bytes = 0;
    member->ends_bytes = member->top_bytes = rc_share_resident(&member->share);
    member->top_is_exact = status == RC_OK && member->counter_bytes.valid;
    /* The mark of a program is 0 while it is being loaded, and when it ends. */
    bool same_program =
        now->forked == before.forked && (now->program == before.program || !now->program);
    bool idle = now->faults == before.faults && !now->ended &&
                now->rough_resident_bytes == before.rough_resident_bytes;
    if (same_program && (idle || member->borrows))
        return true; /* memory becomes resident only by faults */

    rc_process_memory memory = {0};
    bool is_there = rc_os_process_memory(&member->process, &memory) == RC_OK;
    if (is_there && !same_program) {
        begin_program(member, &memory, doubt_bytes);
        return true;
    }
    take_memory(member, &memory, now->faults - before.faults, doubt_bytes);
    member->top_is_exact = false;
    if (is_there)
        take_counter(member, &memory);
    member->top_is_exact |= now->faults && now->faults == before.faults; /* if they are counted */
    return true;
}

void rc_member_walk(rc_member *member)
{
    uint64_t others_bytes[RC_PAGES_KINDS];
    if (!member->borrows && rc_os_process_walk(&member->process, others_bytes) == RC_OK)
        rc_share_settle(&member->share, others_bytes);
}

uint64_t rc_member_confirm(rc_member *member)
{
    rc_process_memory memory;
    if (rc_os_process_memory(&member->process, &memory) != RC_OK)
        memory = (rc_process_memory){0};
    for (int kind = 0; kind < RC_PAGES_KINDS; kind++) /* growth is for the next sample */
        memory.bytes[kind] = rc_min(memory.bytes[kind], member->share.bytes[kind]);
    return rc_share_update(&member->share, memory.bytes, 0);
}

void rc_member_take_post(rc_member *member, uint64_t peak_bytes)
{
    if (!member->posts) /* the post of a restart is taken after the restart is seen */
        member->counter_failed = !member->counter_bytes.valid;
    member->posts = true;
    if (peak_bytes == member->reported_bytes)
        return; /* a peak of long ago */
    member->top_bytes = rc_max(member->top_bytes, peak_bytes);
    member->highest_bytes = rc_max(member->highest_bytes, peak_bytes);
    member->top_is_exact = member->counter_bytes.value <= member->top_bytes + rc_member_tolerance();
}
