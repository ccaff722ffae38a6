/* Which roots would have to go for each node to be freed.
 *
 * A node's owner is the set of roots that reach it. Where that is one root, the root dominates
 * the node, so summing by owner gives retained sizes. Unlike a dominator tree it also names the
 * groups that share a node, and it needs no reversed edges. */
#ifndef RC_GRAPH_OWNERS_H
#define RC_GRAPH_OWNERS_H

#include "base/table.h"
#include "graph/graph.h"

enum { RC_MOST_SHARERS = 16, RC_MOST_FOREIGN_SHARERS = 2 };

enum {
    RC_OWNER_NONE,      /* unreachable */
    RC_OWNER_ANCHORED,  /* an anchor reaches it, or too many roots of which some are foreign */
    RC_OWNER_CROWD,     /* too many named roots to list */
    RC_OWNER_FIRST_ROOT /* plus r: root r alone. The groups follow the roots. */
};

/* Nodes 0 to `count` - 1 are the roots. Those from `named` on are foreign: they are not the
 * user's to delete, so what several of them share is of no interest. Nothing frees an anchor. */
typedef struct {
    uint32_t named;
    uint32_t count;
    const rc_node *anchors;
    size_t anchor_count;
    const rc_node *library; /* what no path from a named root should lead through */
    size_t library_count;
} rc_roots;

typedef struct {
    uint32_t *of;   /* by node */
    uint32_t count; /* owners are numbered below this */
    rc_roots roots;
    rc_array group_starts;
    rc_array members;
} rc_owners;

rc_status rc_owners_find(const rc_graph *graph, rc_roots roots, rc_owners *out);
void rc_owners_free(rc_owners *owners);

/* Writes an owner's roots, in rising order, and returns how many: 0 for the first three. */
size_t rc_owners_members(const rc_owners *owners, uint32_t owner, rc_node out[RC_MOST_SHARERS]);

#endif
