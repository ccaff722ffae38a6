#include "meter/tree.h"

#include "os/os.h"

enum {
    MOST_PROBES = 256,         /* past so many new ids, listing all processes is no slower */
    SCAN_PRICE = 5000,         /* a scan, in case a probe missed, takes 0.02% of a core */
    SCAN_PAUSE_NS = 2000000000 /* at the least */
};

static rc_member *member_at(const rc_tree *tree, size_t index)
{
    return (rc_member *)tree->members.items + index;
}

rc_member *rc_tree_find(const rc_tree *tree, int64_t pid)
{
    for (size_t i = 0; i < tree->members.count; i++)
        if (member_at(tree, i)->process.state.pid == pid)
            return member_at(tree, i);
    return NULL;
}

/* Who belongs */

static bool join(rc_tree *tree, const rc_process_state *state)
{
    if (!rc_array_reserve(&tree->members, 1, sizeof(rc_member)))
        return false;
    *member_at(tree, tree->members.count) =
        rc_member_start(state, rc_tree_find(tree, state->parent), &tree->walks.doubt_bytes);
    tree->members.count++;
    tree->joined++;
    rc_walks_expect_change(&tree->walks);
    return true;
}

static bool belongs(const rc_tree *tree, const rc_process_state *state)
{
    rc_member *parent = rc_tree_find(tree, state->parent);
    if (parent) /* it must still be there: its id may have gone to a stranger */
        return rc_os_process_is_there(&parent->process);
    return tree->adopts && state->parent == rc_os_pid() && tree->adopts(state->pid);
}

/* A child may come before its parent, once ids have wrapped around. */
static void consider(rc_tree *tree, const rc_array *pids, bool all_belong)
{
    rc_array list = {0};
    for (size_t i = 0; i < pids->count; i++) {
        int64_t pid = ((const int64_t *)pids->items)[i];
        rc_process_state state;
        if (pid == rc_os_pid() || rc_tree_find(tree, pid) ||
            rc_os_process_look(pid, &state) != RC_OK)
            continue;
        rc_process_state *slot = rc_array_push(&list, sizeof state);
        if (slot)
            *slot = state;
    }
    rc_process_state *strangers = list.items;
    for (size_t before = 0; before != list.count;) {
        before = list.count;
        list.count = 0;
        for (size_t i = 0; i < before; i++)
            if (!(all_belong || belongs(tree, &strangers[i])) || !join(tree, &strangers[i]))
                strangers[list.count++] = strangers[i];
    }
    rc_array_free(&list);
}

static void scan(rc_tree *tree)
{
    uint64_t start_ns = rc_os_cpu_ns();
    rc_array pids = {0};
    bool listed = tree->lists && tree->lists(&pids) == RC_OK;
    if (!listed)
        rc_os_processes_list(&pids);
    consider(tree, &pids, listed);
    rc_array_free(&pids);
    uint64_t cost_ns = rc_os_cpu_ns() - start_ns;
    tree->next_scan_ns = rc_os_now_ns() + rc_max(SCAN_PAUSE_NS, SCAN_PRICE * cost_ns);
}

static void probe(rc_tree *tree, uint64_t after_pid, uint64_t last_pid)
{
    int64_t pids[MOST_PROBES];
    size_t count = 0;
    while (after_pid < last_pid)
        pids[count++] = (int64_t)++after_pid;
    consider(tree, &(rc_array){pids, count, count}, false);
}

/* Only the ids that were given out lately are tried, so the cost doesn't grow with the machine.
 * Each is tried twice: a process has its id a moment before it can be seen. */
static void find_newcomers(rc_tree *tree)
{
    uint64_t shortages = rc_shortages();
    rc_reading newest = rc_os_newest_pid();
    rc_reading known = tree->newest_pids[1];
    tree->newest_pids[1] = tree->newest_pids[0];
    tree->newest_pids[0] = newest;
    if (newest.valid && known.valid && newest.value - known.value <= MOST_PROBES &&
        rc_os_now_ns() < tree->next_scan_ns)
        probe(tree, known.value, newest.value);
    else
        scan(tree);
    if (rc_shortages() != shortages) /* one may have been missed */
        tree->next_scan_ns = 0;
}

static void refresh_members(rc_tree *tree)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->members.count; i++) {
        rc_member *member = member_at(tree, i);
        if (rc_member_refresh(member, &tree->walks.doubt_bytes)) {
            *member_at(tree, kept++) = *member;
        } else {
            for (int kind = 0; kind < RC_PAGES_KINDS; kind++)
                tree->walks.doubt_bytes += member->share.counted[kind];
            rc_os_process_let_go(&member->process);
        }
    }
    tree->members.count = kept;
}

void rc_tree_search(rc_tree *tree, bool thorough)
{
    refresh_members(tree);
    if (thorough)
        scan(tree);
    find_newcomers(tree);
}

rc_status rc_tree_start(rc_tree *tree, int64_t pid, bool is_fresh)
{
    *tree = (rc_tree){0};
    rc_process_state state;
    rc_status status = rc_os_process_look(pid, &state);
    if (status != RC_OK)
        return status;
    rc_process root = rc_os_process_follow(&state);
    status = rc_os_process_memory(&root, &(rc_process_memory){0});
    rc_os_process_let_go(&root);
    if (status == RC_ERR_DENIED) /* or it would be shown as holding nothing */
        return status;
    tree->newest_pids[0] = tree->newest_pids[1] = rc_os_newest_pid();
    if (is_fresh)
        tree->next_scan_ns = rc_os_now_ns() + SCAN_PAUSE_NS;
    return join(tree, &state) ? RC_OK : RC_ERR_NOMEM;
}

void rc_tree_free(rc_tree *tree)
{
    for (size_t i = 0; i < tree->members.count; i++)
        rc_os_process_let_go(&member_at(tree, i)->process);
    rc_array_free(&tree->members);
}

/* What they hold */

static rc_share_sum sum_of_all(const rc_tree *tree)
{
    rc_share_sum sum = {0};
    for (size_t i = 0; i < tree->members.count; i++)
        rc_share_add(&sum, &member_at(tree, i)->share);
    return sum;
}

static void walk_if_due(rc_tree *tree)
{
    rc_share_sum before = sum_of_all(tree);
    if (!rc_walks_due(&tree->walks, &before, tree->limit_bytes, rc_os_now_ns()))
        return;
    uint64_t start_ns = rc_os_cpu_ns();
    uint64_t doubt_bytes = 0;
    for (size_t i = 0; i < tree->members.count; i++)
        rc_member_walk(member_at(tree, i));
    for (size_t i = 0; i < tree->members.count; i++)
        doubt_bytes += rc_member_confirm(member_at(tree, i));
    rc_shares_favour_parents(&member_at(tree, 0)->share, tree->members.count, sizeof(rc_member));
    rc_share_sum after = sum_of_all(tree);
    /* What the walk found may be pages that one member let go of, and that others still have. */
    uint64_t found_bytes = rc_excess(rc_share_total(&after), rc_share_total(&before));
    for (size_t i = 0; i < tree->members.count; i++)
        member_at(tree, i)->freed_bytes = rc_excess(member_at(tree, i)->freed_bytes, found_bytes);
    rc_walks_record(&tree->walks, rc_share_total(&before), rc_share_total(&after),
                    rc_os_cpu_ns() - start_ns, rc_os_now_ns());
    tree->walks.doubt_bytes = doubt_bytes;
}

static void take_post(int64_t pid, uint64_t peak_bytes, void *context)
{
    rc_tree *tree = context;
    rc_member *member = rc_tree_find(tree, pid);
    tree->heard_posts = true;
    if (member)
        rc_member_take_post(member, peak_bytes);
    else
        tree->departed_peak_bytes = rc_max(tree->departed_peak_bytes, peak_bytes);
}

void rc_tree_sample(rc_tree *tree)
{
    refresh_members(tree);
    find_newcomers(tree);
    tree->departed_peak_bytes = 0;
    rc_os_spikes_take(tree->spikes, take_post, tree); /* after the counters, so none is missed */
    for (size_t i = 0; i < tree->members.count; i++)
        tree->counter_failed |= member_at(tree, i)->counter_failed;
    walk_if_due(tree);
}

rc_tree_figures rc_tree_add_up(const rc_tree *tree, rc_reading rank)
{
    rc_tree_figures out = {.sure_bytes = rank.valid ? 0 : tree->departed_peak_bytes};
    rc_share_sum sum = {0};
    uint64_t grown_bytes = 0;
    uint64_t highest_step_bytes = 0;
    for (size_t i = 0; i < tree->members.count; i++) {
        const rc_member *member = member_at(tree, i);
        if (rank.valid && (!member->rank.valid || member->rank.value != rank.value))
            continue;
        const rc_process_state *state = &member->process.state;
        rc_share_add(&sum, &member->share);
        out.processes += !state->ended;
        out.cpu_ns += state->cpu_ns;
        out.virtual_bytes += member->borrows ? 0 : state->virtual_bytes;
        out.virtual_peak_bytes = rc_max(out.virtual_peak_bytes, member->virtual_peak_bytes);
        out.sure_bytes = rc_max(out.sure_bytes, member->top_bytes);
        out.exact = member->top_is_exact && !state->may_have_had_child;
        grown_bytes += member->grown_bytes;
        highest_step_bytes =
            rc_max(highest_step_bytes, member->grown_bytes + rc_member_spike(member));
    }
    out.bytes = rc_share_total(&sum);
    out.file_bytes = rc_max(sum.counted[RC_PAGES_FILE], sum.largest[RC_PAGES_FILE]);
    out.virtual_peak_bytes = rc_max(out.virtual_peak_bytes, out.virtual_bytes);
    out.sure_bytes = rc_max(out.sure_bytes, out.bytes);
    /* Spikes may have come one after another, so one counts, with the others at their lowest. */
    out.peak_bytes = rc_max(out.sure_bytes, rc_excess(out.bytes + highest_step_bytes, grown_bytes));
    out.exact &= out.processes == 1 && (rank.valid || tree->members.count == 1);
    return out;
}
