/* Buffers as address ranges, so that bytes which several objects point into count once. */
#ifndef RC_GRAPH_SPANS_H
#define RC_GRAPH_SPANS_H

#include "graph/graph.h"

enum { RC_HOST_POOL = -1 }; /* any other pool is a GPU's ordinal */

/* Of two equal ranges, the one whose kind comes first here has the bytes. */
typedef enum {
    RC_SPAN_OWNED,     /* the node allocated it */
    RC_SPAN_DESCRIBED, /* a library's buffer, which may borrow from an object that it hides */
    RC_SPAN_VIEW
} rc_span_kind;

typedef struct {
    uint64_t start;
    uint64_t bytes;
    rc_node node;
    int8_t pool;
    uint8_t kind;
    bool lent; /* set below: a described buffer points into it, and may hide a reference to it */
} rc_span;

/* Cuts from each span what an earlier or larger one covers, and adds an edge to that one's node. */
rc_status rc_spans_resolve(rc_span *spans, size_t count, rc_graph_builder *builder);

#endif
