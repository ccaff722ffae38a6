/* Tarjan's algorithm, with its recursion on a stack of our own. */
#include "graph/cycles.h"

#include <stdlib.h>
#include <string.h>

#define UNSEEN 0
#define DONE UINT32_MAX /* above every rank, so that a finished node lowers nobody's */

typedef struct {
    rc_node node;
    uint32_t edge;
    uint32_t rank;
} call;

typedef struct {
    rc_knots *knots;
    uint32_t *low; /* by node: the lowest rank that it is known to reach */
    uint32_t ranks;
    rc_array calls;
    rc_array pending; /* seen, and in no component yet */
} search;

static bool enter(search *state, rc_node node)
{
    call *frame = rc_array_push(&state->calls, sizeof *frame);
    if (!frame)
        return false;
    state->low[node] = ++state->ranks;
    *frame = (call){node, state->knots->graph->first[node], state->ranks};
    return rc_array_push_u32(&state->pending, node);
}

static bool points_to_itself(const rc_graph *graph, rc_node node)
{
    for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++)
        if (graph->targets[e] == node)
            return true;
    return false;
}

static bool take_component(search *state, rc_node head)
{
    rc_knots *knots = state->knots;
    const rc_node *pending = state->pending.items;
    bool knot = pending[state->pending.count - 1] != head || points_to_itself(knots->graph, head);
    for (rc_node node = RC_NO_NODE; node != head;) {
        node = pending[--state->pending.count];
        state->low[node] = DONE;
        if (knot && !rc_array_push_u32(&knots->members, node))
            return false;
        knots->of[node] = knot ? knots->count : RC_NO_NODE;
    }
    knots->count += knot;
    return !knot || rc_array_push_u32(&knots->starts, (uint32_t)knots->members.count);
}

static bool visit(search *state, rc_node seed)
{
    const rc_graph *graph = state->knots->graph;
    bool ok = enter(state, seed);
    while (ok && state->calls.count > 0) {
        call *frame = (call *)state->calls.items + state->calls.count - 1;
        uint32_t *low = &state->low[frame->node];
        if (frame->edge == graph->first[frame->node + 1]) {
            state->calls.count--;
            ok = *low != frame->rank || take_component(state, frame->node);
            continue;
        }
        rc_node next = graph->targets[frame->edge];
        if (state->low[next] == UNSEEN) {
            ok = enter(state, next); /* this edge is looked at again afterwards */
            continue;
        }
        *low = (uint32_t)rc_min(*low, state->low[next]);
        frame->edge++;
    }
    return ok;
}

static uint32_t *filled(size_t count, int byte)
{
    uint32_t *array = malloc((count + 1) * sizeof *array);
    return array ? memset(array, byte, (count + 1) * sizeof *array) : NULL;
}

rc_status rc_knots_find(const rc_graph *graph, const rc_node *seeds, size_t seed_count, bool closed,
                        rc_knots *out)
{
    *out = (rc_knots){.graph = graph, .of = filled(graph->count, 0xff)};
    search state = {.knots = out, .low = filled(graph->count, closed ? 0xff : 0)};
    bool ok = out->of && state.low && rc_array_push_u32(&out->starts, 0);
    for (size_t i = 0; ok && i < seed_count; i++)
        state.low[seeds[i]] = UNSEEN;
    for (size_t i = 0; ok && i < seed_count; i++)
        ok = state.low[seeds[i]] != UNSEEN || visit(&state, seeds[i]);
    free(state.low);
    rc_array_free(&state.calls);
    rc_array_free(&state.pending);
    return ok ? RC_OK : RC_ERR_NOMEM;
}

void rc_knots_free(rc_knots *knots)
{
    free(knots->of);
    free(knots->scratch);
    rc_array_free(&knots->members);
    rc_array_free(&knots->starts);
    *knots = (rc_knots){0};
}

/* Searches the knot from `start`, and returns the nearest node that points back to it. */
static rc_node find_closer(rc_knots *knots, rc_node start, rc_array *queue)
{
    const rc_graph *graph = knots->graph;
    rc_node *parent = knots->scratch;
    if (!rc_array_push_u32(queue, start))
        return RC_NO_NODE;
    for (size_t i = 0; i < queue->count; i++) {
        rc_node node = ((const rc_node *)queue->items)[i];
        for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
            rc_node next = graph->targets[e];
            if (next == start)
                return node;
            if (knots->of[next] != knots->of[start] || parent[next] != RC_NO_NODE)
                continue;
            if (!rc_array_push_u32(queue, next))
                return RC_NO_NODE;
            parent[next] = node;
        }
    }
    return RC_NO_NODE;
}

rc_status rc_knots_cycle(rc_knots *knots, rc_node node, rc_array *cycle)
{
    if (!knots->scratch && !(knots->scratch = filled(knots->graph->count, 0xff)))
        return RC_ERR_NOMEM;
    rc_node *parent = knots->scratch;
    rc_array queue = {0};
    rc_node closer = find_closer(knots, node, &queue);
    size_t length = 0;
    for (rc_node at = closer; at != RC_NO_NODE; at = parent[at])
        length++;
    cycle->count = 0;
    bool ok = length > 0 && rc_array_reserve(cycle, length, sizeof node);
    if (ok) {
        cycle->count = length;
        for (rc_node at = closer; at != RC_NO_NODE; at = parent[at])
            ((rc_node *)cycle->items)[--length] = at;
    }
    for (size_t i = 0; i < queue.count; i++)
        parent[((const rc_node *)queue.items)[i]] = RC_NO_NODE;
    rc_array_free(&queue);
    return ok ? RC_OK : RC_ERR_NOMEM;
}
