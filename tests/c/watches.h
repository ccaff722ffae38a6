/* What the tests of the guard's watch share. */
#ifndef RC_TESTS_WATCHES_H
#define RC_TESTS_WATCHES_H

#include "support.h"

#include "guard/gate.h"
#include "os/guard.h"

static _Atomic int breaches;

static inline void count_breach(const rc_watch_state *state, void *context)
{
    (void)context;
    breaches += state->use_bytes > state->ceiling_bytes;
    rc_watch_forgive();
}

static inline void start(uint64_t limit_bytes, const char *root)
{
    breaches = 0;
    rc_watch_options options = {
        .limit_bytes = limit_bytes, .root = root, .on_breach = count_breach};
    assert_int_equal(rc_watch_start(&options), RC_OK);
}

static inline uint64_t use(void)
{
    return rc_os_held_bytes(rc_os_pid()).value;
}

static inline bool sees_breaches(int count)
{
    for (int i = 0; i < 20000 && breaches < count; i++)
        rc_os_sleep_ns(1000000);
    return breaches == count;
}

#endif
