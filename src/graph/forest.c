#include "graph/forest.h"

#include <stdlib.h>
#include <string.h>

rc_status rc_forest_make(const rc_graph *graph, rc_forest *out)
{
    size_t bytes = ((size_t)graph->count + 1) * sizeof(rc_node);
    *out = (rc_forest){.graph = graph, .parent = malloc(bytes), .order = malloc(bytes)};
    if (!out->parent || !out->order)
        return RC_ERR_NOMEM;
    memset(out->parent, 0xff, bytes);
    return RC_OK;
}

void rc_forest_free(rc_forest *forest)
{
    free(forest->parent);
    free(forest->order);
    *forest = (rc_forest){0};
}

static void reach(rc_forest *forest, rc_node node, rc_node parent)
{
    if (!rc_forest_has(forest, node)) {
        forest->parent[node] = parent;
        forest->order[forest->reached++] = node;
    }
}

void rc_forest_seed(rc_forest *forest, rc_node node)
{
    reach(forest, node, node);
}

void rc_forest_grow(rc_forest *forest)
{
    const rc_graph *graph = forest->graph;
    for (; forest->expanded < forest->reached; forest->expanded++) {
        rc_node node = forest->order[forest->expanded];
        for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++)
            reach(forest, graph->targets[e], node);
    }
}

bool rc_forest_climb(const rc_forest *forest, rc_node node, rc_array *path)
{
    for (; forest->parent[node] != node; node = forest->parent[node])
        if (!rc_array_push_u32(path, node))
            return false;
    return rc_array_push_u32(path, node);
}

bool rc_forest_trail(const rc_forest *forest, rc_node node, rc_array *path)
{
    size_t start = path->count;
    if (!rc_forest_climb(forest, node, path))
        return false;
    rc_node *low = (rc_node *)path->items + start;
    for (rc_node *high = (rc_node *)path->items + path->count - 1; low < high; low++, high--) {
        rc_node kept = *low;
        *low = *high;
        *high = kept;
    }
    return true;
}

void rc_forest_total(const rc_forest *forest, uint64_t *weights)
{
    for (uint32_t i = forest->reached; i-- > 0;) {
        rc_node node = forest->order[i];
        if (forest->parent[node] != node)
            weights[forest->parent[node]] += weights[node];
    }
}

rc_node rc_forest_descend(const rc_forest *forest, const uint64_t *totals, rc_node node)
{
    const rc_graph *graph = forest->graph;
    uint64_t enough = rc_max(1, totals[node] - totals[node] / 10);
    for (uint32_t e = graph->first[node]; e < graph->first[node + 1];) {
        rc_node child = graph->targets[e++];
        if (child != node && forest->parent[child] == node && totals[child] >= enough) {
            node = child;
            e = graph->first[node];
        }
    }
    return node;
}
