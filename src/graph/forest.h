/* Breadth-first search: what is reachable, and by which shortest path. */
#ifndef RC_GRAPH_FOREST_H
#define RC_GRAPH_FOREST_H

#include "graph/graph.h"

typedef struct {
    const rc_graph *graph;
    rc_node *parent; /* itself for a seed; RC_NO_NODE until reached */
    rc_node *order;  /* the nodes reached, each after its parent */
    uint32_t reached;
    uint32_t expanded;
} rc_forest;

rc_status rc_forest_make(const rc_graph *graph, rc_forest *out);
void rc_forest_free(rc_forest *forest);

/* Makes a node the top of a tree, unless it was reached already. */
void rc_forest_seed(rc_forest *forest, rc_node node);

/* Makes a node count as reached, so that no search enters it. It is not listed in `order`. */
static inline void rc_forest_block(rc_forest *forest, rc_node node)
{
    forest->parent[node] = node;
}

/* Searches on from the new seeds. What earlier seeds have reached stays theirs. */
void rc_forest_grow(rc_forest *forest);

static inline bool rc_forest_has(const rc_forest *forest, rc_node node)
{
    return forest->parent[node] != RC_NO_NODE;
}

/* Appends the nodes from a reached `node` up to the top of its tree. */
bool rc_forest_climb(const rc_forest *forest, rc_node node, rc_array *path);

/* The same nodes, from the top down. */
bool rc_forest_trail(const rc_forest *forest, rc_node node, rc_array *path);

/* Adds each node's weight to those of all the nodes above it. */
void rc_forest_total(const rc_forest *forest, uint64_t *weights);

/* Goes down from `node` for as long as one child has nine tenths of the weight that it had. */
rc_node rc_forest_descend(const rc_forest *forest, const uint64_t *totals, rc_node node);

#endif
