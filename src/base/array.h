/* A growable array. Its user knows the size of the items, and passes it to each call. */
#ifndef RC_BASE_ARRAY_H
#define RC_BASE_ARRAY_H

#include "base/status.h"

/* Starts as {0}. */
typedef struct {
    void *items;
    size_t count;
    size_t capacity;
} rc_array;

/* Makes room for `extra` more items. False: out of memory, and the array is unchanged. */
bool rc_array_reserve(rc_array *array, size_t extra, size_t item_bytes);
void rc_array_free(rc_array *array);

/* Adds an item and returns it, uninitialised. NULL: out of memory. */
static inline void *rc_array_push(rc_array *array, size_t item_bytes)
{
    bool full = !array->items || array->count == array->capacity;
    if (full && !rc_array_reserve(array, 1, item_bytes))
        return NULL;
    return (char *)array->items + array->count++ * item_bytes;
}

static inline bool rc_array_push_u32(rc_array *array, uint32_t value)
{
    uint32_t *item = rc_array_push(array, sizeof *item);
    if (item)
        *item = value;
    return item != NULL;
}

#endif
