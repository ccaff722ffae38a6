#include "graph/paths.h"

typedef struct {
    rc_node target;
    rc_forest back;    /* over the reversed graph: a node's parent is its next step to the target */
    rc_forest forward; /* from the roots, and not through the target */
    rc_table holders;  /* direct holders that a path has passed through */
    rc_array *paths;
    size_t room;
} finder;

/* Unlike a blocked node, which is its own parent, a barred one can be told and let in again. */
static void set_bars(rc_forest *forest, rc_roots roots, bool barred)
{
    const rc_node bar = (rc_node)RC_MOST_NODES;
    for (size_t i = 0; i < roots.library_count; i++)
        if (forest->parent[roots.library[i]] == (barred ? RC_NO_NODE : bar))
            forest->parent[roots.library[i]] = barred ? bar : RC_NO_NODE;
}

void rc_paths_grow_from_roots(rc_forest *forest, rc_roots roots)
{
    set_bars(forest, roots, true);
    for (rc_node root = 0; root < roots.named; root++)
        rc_forest_seed(forest, root);
    rc_forest_grow(forest);
    set_bars(forest, roots, false);
    for (rc_node root = roots.named; root < roots.count; root++)
        rc_forest_seed(forest, root);
    rc_forest_grow(forest);
    for (size_t i = 0; i < roots.anchor_count; i++)
        rc_forest_seed(forest, roots.anchors[i]);
    rc_forest_grow(forest);
}

/* Closes the path that has just been appended. */
static bool close_path(finder *state)
{
    const rc_node *end = (const rc_node *)state->paths->items + state->paths->count;
    state->room--;
    return rc_table_set(&state->holders, end[-2], 0) && rc_array_push_u32(state->paths, RC_NO_NODE);
}

static bool add_from_roots(finder *state, rc_node end)
{
    for (rc_node root = 0; root < end && state->room > 0; root++)
        if (rc_forest_has(&state->back, root) &&
            !(rc_forest_climb(&state->back, root, state->paths) && close_path(state)))
            return false;
    return true;
}

static bool add_through_holders(finder *state)
{
    const rc_graph *reversed = state->back.graph;
    uint32_t end = reversed->first[state->target + 1];
    for (uint32_t e = reversed->first[state->target]; e < end && state->room > 0; e++) {
        rc_node holder = reversed->targets[e];
        if (holder == state->target || !rc_forest_has(&state->forward, holder) ||
            rc_table_get(&state->holders, holder) != RC_TABLE_ABSENT)
            continue;
        if (!rc_forest_trail(&state->forward, holder, state->paths) ||
            !rc_array_push_u32(state->paths, state->target) || !close_path(state))
            return false;
    }
    return true;
}

rc_status rc_paths_find(const rc_graph *graph, rc_roots roots, rc_node target, size_t most,
                        rc_array *paths)
{
    if (target < roots.count || target >= graph->count)
        return RC_ERR_INVALID;
    finder state = {.target = target, .paths = paths, .room = most};
    rc_graph reversed;
    bool ok = rc_graph_reverse(graph, &reversed) == RC_OK &&
              rc_forest_make(&reversed, &state.back) == RC_OK &&
              rc_forest_make(graph, &state.forward) == RC_OK;
    if (ok) {
        rc_forest_seed(&state.back, target);
        set_bars(&state.back, roots, true);
        rc_forest_grow(&state.back);
        rc_forest_block(&state.forward, target);
        rc_paths_grow_from_roots(&state.forward, roots);
        /* What a library holds, most of its globals reach: the direct holders then say more. */
        size_t foreign = 0;
        for (rc_node root = roots.named; root < roots.count; root++)
            foreign += rc_forest_has(&state.back, root);
        rc_node end = foreign <= RC_MOST_FOREIGN_SHARERS ? roots.count : roots.named;
        ok = add_from_roots(&state, end) && add_through_holders(&state);
    }
    rc_table_free(&state.holders);
    rc_forest_free(&state.forward);
    rc_forest_free(&state.back);
    rc_graph_free(&reversed);
    return ok ? RC_OK : RC_ERR_NOMEM;
}
