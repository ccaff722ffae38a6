/* The ways by which a node is held. */
#ifndef RC_GRAPH_PATHS_H
#define RC_GRAPH_PATHS_H

#include "graph/forest.h"
#include "graph/owners.h"

/* Searches from the named roots, then the foreign ones, then the anchors, so that each node hangs
 * under the most useful holder that reaches it. */
void rc_paths_grow_from_roots(rc_forest *forest, rc_roots roots);

/* Appends up to `most` paths to `paths`, each running from a root or anchor to `target` and
 * followed by RC_NO_NODE. There is a shortest path from each root that reaches the target, and one
 * through each of its direct holders. Foreign roots have paths of their own only if they are no
 * more than RC_MOST_FOREIGN_SHARERS. */
rc_status rc_paths_find(const rc_graph *graph, rc_roots roots, rc_node target, size_t most,
                        rc_array *paths);

#endif
