#include "graph/owners.h"

#include <stdlib.h>
#include <string.h>

/* Groups form and merge as the search goes. Past this many, a new one counts as a crowd. */
enum { MOST_GROUPS = 1 << 19, MEMO_SIZE = 1 << 10, LOOK_AHEAD = 32 };

typedef struct {
    uint32_t a;
    uint32_t b;
    uint32_t joined;
} memo;

typedef struct {
    const rc_graph *graph;
    rc_owners *owners;
    rc_table groups; /* by a hash of the members */
    rc_node *queue;  /* a ring: a node is in it at most once */
    bool *queued;
    uint32_t head;
    uint32_t length;
    bool failed;
    memo memos[MEMO_SIZE]; /* recent joins */
} search;

size_t rc_owners_members(const rc_owners *owners, uint32_t owner, rc_node out[RC_MOST_SHARERS])
{
    if (owner < RC_OWNER_FIRST_ROOT)
        return 0;
    uint32_t index = owner - RC_OWNER_FIRST_ROOT;
    if (index < owners->roots.count) {
        out[0] = index;
        return 1;
    }
    const uint32_t *start =
        (const uint32_t *)owners->group_starts.items + (index - owners->roots.count);
    size_t count = start[1] - start[0];
    memcpy(out, (const rc_node *)owners->members.items + start[0], count * sizeof *out);
    return count;
}

static size_t merge(const rc_node *a, size_t a_count, const rc_node *b, size_t b_count,
                    rc_node *out)
{
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a_count || j < b_count;) {
        rc_node next = j == b_count || (i < a_count && a[i] < b[j]) ? a[i] : b[j];
        i += i < a_count && a[i] == next;
        j += j < b_count && b[j] == next;
        out[count++] = next;
    }
    return count;
}

/* Returns the group with these members, or RC_OWNER_NONE if there can be no more groups. */
static uint32_t find_group(search *state, const rc_node *members, size_t count)
{
    rc_owners *owners = state->owners;
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = rc_mix(key + members[i] + 1);
    for (uint32_t found; (found = rc_table_get(&state->groups, key)) != RC_TABLE_ABSENT; key++) {
        rc_node known[RC_MOST_SHARERS];
        if (rc_owners_members(owners, found, known) == count &&
            memcmp(known, members, count * sizeof *members) == 0)
            return found;
    }
    if (state->failed || state->groups.count >= MOST_GROUPS) /* a failure leaves half a group */
        return RC_OWNER_NONE;
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok = ok && rc_array_push_u32(&owners->members, members[i]);
    ok = ok && rc_array_push_u32(&owners->group_starts, (uint32_t)owners->members.count) &&
         rc_table_set(&state->groups, key, owners->count);
    state->failed |= !ok;
    return ok ? owners->count++ : RC_OWNER_NONE;
}

static uint32_t join_anew(search *state, uint32_t a, uint32_t b)
{
    rc_node of_a[RC_MOST_SHARERS];
    rc_node of_b[RC_MOST_SHARERS];
    rc_node members[2 * RC_MOST_SHARERS];
    size_t count = merge(of_a, rc_owners_members(state->owners, a, of_a), of_b,
                         rc_owners_members(state->owners, b, of_b), members);
    size_t foreign = 0;
    for (size_t i = 0; i < count; i++)
        foreign += members[i] >= state->owners->roots.named;
    bool listable = a != RC_OWNER_CROWD && b != RC_OWNER_CROWD && count <= RC_MOST_SHARERS &&
                    foreign <= RC_MOST_FOREIGN_SHARERS;
    uint32_t group = listable ? find_group(state, members, count) : RC_OWNER_NONE;
    if (group != RC_OWNER_NONE)
        return group;
    return foreign > 0 ? RC_OWNER_ANCHORED : RC_OWNER_CROWD;
}

static uint32_t join(search *state, uint32_t old, uint32_t added)
{
    if (old == RC_OWNER_NONE || added == RC_OWNER_ANCHORED)
        return added;
    memo *known = &state->memos[rc_mix((uint64_t)old << 32 | added) % MEMO_SIZE];
    if (known->a != old || known->b != added)
        *known = (memo){old, added, join_anew(state, old, added)};
    return known->joined;
}

static void offer(search *state, rc_node node, uint32_t owner)
{
    uint32_t old = state->owners->of[node];
    if (old == owner || old == RC_OWNER_ANCHORED)
        return;
    state->owners->of[node] = join(state, old, owner);
    if (state->owners->of[node] != old && !state->queued[node]) {
        uint32_t tail = state->head + state->length++;
        state->queue[tail < state->graph->count ? tail : tail - state->graph->count] = node;
        state->queued[node] = true;
    }
}

/* An owner only grows, and at most RC_MOST_SHARERS + 2 times. In practice roots that spread
 * together meet early, and a node is visited once or twice. */
static void spread(search *state)
{
    const rc_graph *graph = state->graph;
    uint32_t edges = graph->first[graph->count];
    while (state->length > 0) {
        rc_node node = state->queue[state->head];
        state->head = state->head + 1 < graph->count ? state->head + 1 : 0;
        state->length--;
        state->queued[node] = false;
        for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
            if (edges - e > LOOK_AHEAD) /* the next nodes' edges mostly follow this one's */
                __builtin_prefetch(&state->owners->of[graph->targets[e + LOOK_AHEAD]]);
            offer(state, graph->targets[e], state->owners->of[node]);
        }
    }
}

rc_status rc_owners_find(const rc_graph *graph, rc_roots roots, rc_owners *out)
{
    *out = (rc_owners){0};
    if (graph->count == 0 || roots.count > graph->count)
        return RC_ERR_INVALID;
    size_t slots = graph->count;
    *out = (rc_owners){
        calloc(slots, sizeof *out->of), RC_OWNER_FIRST_ROOT + roots.count, roots, {0}, {0}};
    search state = {.graph = graph,
                    .owners = out,
                    .queue = malloc(slots * sizeof *state.queue),
                    .queued = calloc(slots, sizeof *state.queued)};
    state.failed =
        !out->of || !state.queue || !state.queued || !rc_array_push_u32(&out->group_starts, 0);
    if (!state.failed) {
        /* Anchors go first, since no root then has to enter what they hold. */
        for (size_t i = 0; i < roots.anchor_count; i++)
            offer(&state, roots.anchors[i], RC_OWNER_ANCHORED);
        spread(&state);
        for (rc_node root = 0; root < roots.count; root++)
            offer(&state, root, RC_OWNER_FIRST_ROOT + root);
        spread(&state);
    }
    rc_table_free(&state.groups);
    free(state.queue);
    free(state.queued);
    return state.failed ? RC_ERR_NOMEM : RC_OK;
}

void rc_owners_free(rc_owners *owners)
{
    free(owners->of);
    owners->of = NULL;
    rc_array_free(&owners->group_starts);
    rc_array_free(&owners->members);
}
