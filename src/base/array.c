#include "base/array.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

/* malloc may keep a block of up to 32 MiB in its heap, where each doubling would leave a hole. A
 * larger one is mapped: it grows without a copy, and its untouched pages cost nothing. */
#define LARGE_BYTES RC_MIB
#define MAPPED_BYTES (33 * RC_MIB)

bool rc_array_reserve(rc_array *array, size_t extra, size_t item_bytes)
{
    if (extra > SIZE_MAX / 2 / item_bytes - array->count)
        return false;
    size_t needed = array->count + extra;
    if (array->items && needed <= array->capacity)
        return true;
    size_t capacity = rc_max(needed, rc_max(FIRST_CAPACITY, 2 * array->count));
    if (capacity * item_bytes > LARGE_BYTES)
        capacity = rc_max(capacity, MAPPED_BYTES / item_bytes);
    void *items = realloc(array->items, capacity * item_bytes);
    if (!items) {
        rc_note_shortage();
        return false;
    }
    array->items = items;
    array->capacity = capacity;
    return true;
}

void rc_array_free(rc_array *array)
{
    free(array->items);
    *array = (rc_array){0};
}
