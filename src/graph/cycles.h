/* Strongly connected components, and a cycle to show for each. */
#ifndef RC_GRAPH_CYCLES_H
#define RC_GRAPH_CYCLES_H

#include "graph/graph.h"

/* Each knot is a component that has a cycle. One that reaches another comes after it. */
typedef struct {
    const rc_graph *graph;
    uint32_t *of;     /* by node: its knot, or RC_NO_NODE */
    rc_array members; /* of all knots, one knot after another */
    rc_array starts;  /* knot k has members[starts[k]] up to members[starts[k + 1]] */
    uint32_t count;
    rc_node *scratch;
} rc_knots;

/* Finds the knots that the seeds reach. With `closed`, it never leaves the seeds. */
rc_status rc_knots_find(const rc_graph *graph, const rc_node *seeds, size_t seed_count, bool closed,
                        rc_knots *out);
void rc_knots_free(rc_knots *knots);

/* Replaces the content of `cycle` with a shortest one through `node`, which is in a knot and comes
 * first. It takes time in proportion to that knot. */
rc_status rc_knots_cycle(rc_knots *knots, rc_node node, rc_array *cycle);

#endif
