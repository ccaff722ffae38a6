#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    rc_node from;
    rc_node to;
} edge;

void rc_graph_free(rc_graph *graph)
{
    free(graph->first);
    free(graph->targets);
    *graph = (rc_graph){0};
}

rc_status rc_graph_reverse(const rc_graph *graph, rc_graph *out)
{
    uint32_t edges = graph->first[graph->count];
    *out = (rc_graph){graph->count, calloc((size_t)graph->count + 2, sizeof *out->first),
                      malloc(((size_t)edges + 1) * sizeof *out->targets)};
    if (!out->first || !out->targets)
        return RC_ERR_NOMEM;
    /* Counted two places up, so that filling the lists leaves each offset where it belongs. */
    for (uint32_t e = 0; e < edges; e++)
        out->first[graph->targets[e] + 2]++;
    for (rc_node node = 0; node < graph->count; node++)
        out->first[node + 2] += out->first[node + 1];
    for (rc_node node = 0; node < graph->count; node++)
        for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++)
            out->targets[out->first[graph->targets[e] + 1]++] = node;
    return RC_OK;
}

bool rc_builder_late_edge(rc_graph_builder *builder, rc_node from, rc_node to)
{
    edge *late = rc_array_push(&builder->late, sizeof *late);
    if (late)
        *late = (edge){from, to};
    return late != NULL;
}

static int by_source(const void *left, const void *right)
{
    const edge *a = left;
    const edge *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->to > b->to) - (a->to < b->to);
}

/* In place, from the back: each node's edges move up by the late edges of the nodes before it. */
static void merge_late_edges(rc_graph *graph, edge *late, uint32_t late_count)
{
    qsort(late, late_count, sizeof *late, by_source);
    for (rc_node node = graph->count; late_count > 0 && node-- > 0;) {
        uint32_t start = graph->first[node];
        uint32_t end = graph->first[node + 1];
        graph->first[node + 1] += late_count;
        for (; late_count > 0 && late[late_count - 1].from == node; late_count--)
            graph->targets[end + late_count - 1] = late[late_count - 1].to;
        memmove(graph->targets + start + late_count, graph->targets + start,
                (end - start) * sizeof *graph->targets);
    }
}

rc_status rc_builder_finish(rc_graph_builder *builder, rc_graph *out)
{
    size_t count = builder->first.count;
    if (count > RC_MOST_NODES || builder->targets.count + builder->late.count > RC_MOST_EDGES)
        return RC_ERR_LIMIT;
    if (!rc_builder_next_node(builder) ||
        !rc_array_reserve(&builder->targets, builder->late.count, sizeof(rc_node)))
        return RC_ERR_NOMEM;
    *out = (rc_graph){(uint32_t)count, builder->first.items, builder->targets.items};
    if (builder->late.count > 0)
        merge_late_edges(out, builder->late.items, (uint32_t)builder->late.count);
    rc_array_free(&builder->late);
    *builder = (rc_graph_builder){0};
    return RC_OK;
}

void rc_builder_free(rc_graph_builder *builder)
{
    rc_array_free(&builder->first);
    rc_array_free(&builder->targets);
    rc_array_free(&builder->late);
}
