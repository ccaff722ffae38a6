/* A copy of jemalloc that is linked privately into another library, as Polars' is. */
#ifndef RC_FOREIGN_JEMALLOC_H
#define RC_FOREIGN_JEMALLOC_H

#include "base/status.h"

typedef int (*rc_mallctl)(const char *name, void *old, size_t *old_bytes, void *new,
                          size_t new_bytes);

typedef struct {
    rc_mallctl control;
    bool takes_any_address; /* before 5.3.1, asking about another allocator's block may crash */
} rc_jemalloc;

/* False if `control` is NULL, or doesn't answer as jemalloc does. */
bool rc_jemalloc_open(rc_mallctl control, rc_jemalloc *out);

/* Gives back the free pages of every arena. */
bool rc_jemalloc_purge(const rc_jemalloc *allocator);

/* The bytes from `start` to the end of the large block that begins there. 0 for a small
 * block. Unknown for another allocator's, and for an address that is further in. */
rc_reading rc_jemalloc_block_bytes(const rc_jemalloc *allocator, const void *start);

#endif
