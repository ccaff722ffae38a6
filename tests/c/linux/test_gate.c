/* The gate, in front of a library's own allocations. */
#include "watches.h"

#include <stdlib.h>

static void growing_a_block_is_charged_only_the_difference(void **state)
{
    (void)state;
    void *(*grow)(void *, size_t) =
        (void *(*)(void *, size_t))rc_os_library_symbol(rc_os_library_load(GROWER), "grow");
    void *block = grow(NULL, 128 * RC_MIB);
    assert_non_null(block);
    rc_gate_hook_library("libgrower.so", true, NULL);
    start(use() + 8 * RC_MIB, NULL);
    assert_null(grow(block, 256 * RC_MIB));
    assert_near(rc_gate_last_refusal().request_bytes, 128 * RC_MIB, RC_MIB);
    block = grow(block, 129 * RC_MIB);
    rc_watch_stop();
    assert_non_null(block);
    free(block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growing_a_block_is_charged_only_the_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
