/* What the tests of checkpoints share: a digest that needs no library. */
#ifndef RC_TESTS_STORES_H
#define RC_TESTS_STORES_H

#include "base/table.h"
#include "store/store.h"

#include <string.h>

static int steps_left; /* before `advance` stops the work; negative for never */

static inline bool digest(void *context, const void *bytes, size_t count, rc_digest *out)
{
    (void)context;
    uint64_t halves[2] = {count, 1};
    for (size_t at = 0; at < count; at += sizeof *halves) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, rc_min(sizeof word, count - at));
        halves[0] = rc_mix(halves[0] ^ word);
        halves[1] += halves[0];
    }
    memcpy(out, halves, sizeof *out);
    return true;
}

static inline bool advance(void *context, size_t count)
{
    (void)context;
    (void)count;
    return steps_left-- != 0;
}

static inline bool give_up(void *context)
{
    (void)context;
    return false;
}

static inline rc_status open_store_in(const char *folder, rc_store *out)
{
    steps_left = -1;
    return rc_store_open(out, folder, (rc_store_hooks){digest, advance, give_up, NULL});
}

#endif
