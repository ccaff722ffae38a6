#include "graph/spans.h"

#include <stdlib.h>

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int outermost_first(const void *left, const void *right)
{
    const rc_span *a = left;
    const rc_span *b = right;
    if (a->pool != b->pool)
        return a->pool - b->pool;
    if (a->start != b->start)
        return compare(a->start, b->start);
    if (a->bytes != b->bytes)
        return compare(b->bytes, a->bytes);
    return a->kind != b->kind ? a->kind - b->kind : compare(a->node, b->node);
}

/* The object that a described buffer was made from starts at the same address. */
static void mark_lenders(rc_span *spans, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        bool described = false;
        for (end = first; end < count && spans[end].pool == spans[first].pool &&
                          spans[end].start == spans[first].start;
             end++)
            described |= spans[end].kind == RC_SPAN_DESCRIBED;
        for (size_t i = first; i < end; i++)
            spans[i].lent = described;
    }
}

rc_status rc_spans_resolve(rc_span *spans, size_t count, rc_graph_builder *builder)
{
    if (count == 0)
        return RC_OK;
    qsort(spans, count, sizeof *spans, outermost_first);
    mark_lenders(spans, count);
    rc_span *cover = NULL; /* the one that reaches furthest so far */
    for (rc_span *span = spans; span < spans + count; span++) {
        bool same_pool = cover && cover->pool == span->pool;
        uint64_t covered = same_pool ? rc_excess(cover->start + cover->bytes, span->start) : 0;
        if (covered > 0) {
            if (!rc_builder_late_edge(builder, span->node, cover->node))
                return RC_ERR_NOMEM;
            cover->lent |= span->kind == RC_SPAN_DESCRIBED;
            covered = rc_min(covered, span->bytes);
            span->start += covered;
            span->bytes -= covered;
        }
        if (span->bytes > 0)
            cover = span;
    }
    return RC_OK;
}
