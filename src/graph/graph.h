/* A directed graph of plain integer nodes. Nothing in this folder recurses, so depth is no limit.
 * A function that returns RC_ERR_NOMEM leaves what it was given fit to be freed. */
#ifndef RC_GRAPH_GRAPH_H
#define RC_GRAPH_GRAPH_H

#include "base/array.h"

typedef uint32_t rc_node;

#define RC_NO_NODE UINT32_MAX
#define RC_MOST_NODES (((size_t)1 << 31) - 4)
#define RC_MOST_EDGES ((size_t)UINT32_MAX)

/* The successors of n are targets[first[n]] up to targets[first[n + 1]]. They may repeat. */
typedef struct {
    uint32_t count;
    uint32_t *first;
    rc_node *targets;
} rc_graph;

void rc_graph_free(rc_graph *graph);

/* The same graph with every edge turned round. */
rc_status rc_graph_reverse(const rc_graph *graph, rc_graph *out);

/* Starts as {0}. Edges are best given in the order of their sources, which costs 4 bytes each. */
typedef struct {
    rc_array first;
    rc_array targets;
    rc_array late;
} rc_graph_builder;

/* Moves on to the next node's edges; the first call begins node 0's. */
static inline bool rc_builder_next_node(rc_graph_builder *builder)
{
    return rc_array_push_u32(&builder->first, (uint32_t)builder->targets.count);
}

static inline bool rc_builder_edge(rc_graph_builder *builder, rc_node to)
{
    return rc_array_push_u32(&builder->targets, to);
}

/* An edge from any node, at any time. */
bool rc_builder_late_edge(rc_graph_builder *builder, rc_node from, rc_node to);

/* Moves the nodes begun so far into `out`. RC_ERR_LIMIT: past RC_MOST_NODES or RC_MOST_EDGES. */
rc_status rc_builder_finish(rc_graph_builder *builder, rc_graph *out);
void rc_builder_free(rc_graph_builder *builder);

#endif
