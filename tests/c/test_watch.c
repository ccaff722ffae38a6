/* The guard's arithmetic, its watch on real memory, and its gate. */
#include "watches.h"

#include <errno.h>

static void the_ceiling_follows_the_use_down_and_never_up(void **state)
{
    (void)state;
    rc_bounds bounds = {.limit_bytes = 1000, .allowance_bytes = 10};
    assert_int_equal(rc_policy_ceiling(UINT64_MAX, bounds, 500), 1000);
    assert_int_equal(rc_policy_ceiling(UINT64_MAX, bounds, 5000), 5010);
    assert_int_equal(rc_policy_ceiling(5010, bounds, 6000), 5010);
    assert_int_equal(rc_policy_ceiling(5010, bounds, 3000), 3010);
    assert_int_equal(rc_policy_ceiling(3010, bounds, 200), 1000);
    bounds.limit_bytes = 300; /* another process took the memory */
    assert_int_equal(rc_policy_ceiling(1000, bounds, 500), 510);
}

static void the_margin_suits_the_machine(void **state)
{
    (void)state;
    const uint64_t mib[][2] = {{512, 128}, {4096, 256}, {16384, 512}, {1 << 20, 1024}};
    for (size_t i = 0; i < RC_COUNT(mib); i++) {
        rc_os_limit machine = {rc_known(mib[i][0] * RC_MIB), rc_known(400 * RC_MIB), false};
        assert_int_equal(rc_policy_following(RC_GIB, &machine).limit_bytes,
                         (1024 + 400 - mib[i][1]) * RC_MIB);
    }
}

static void only_growth_past_the_limit_is_a_breach(void **state)
{
    (void)state;
    start(use() + 40 * RC_MIB, NULL);
    void *first = take_memory(50 * RC_MIB);
    assert_true(sees_breaches(1));
    rc_os_sleep_ns(100000000);
    assert_int_equal(breaches, 1);
    void *second = take_memory(50 * RC_MIB);
    assert_true(sees_breaches(2));
    rc_watch_stop();
    give_memory(first, 50 * RC_MIB);
    give_memory(second, 50 * RC_MIB);
    rc_watch_state after;
    assert_int_equal(rc_watch_look(RC_LOOK_QUICK, &after), RC_ERR_STOPPED);
}

static void the_gate_refuses_only_what_could_not_be_filled(void **state)
{
    (void)state;
    assert_true(rc_gate_admits(UINT64_MAX, NULL));
    start(use() + 200 * RC_MIB, NULL);
    for (int i = 0; i < 100; i++)
        assert_true(rc_gate_admits(150 * RC_MIB, NULL));
    assert_int_equal(rc_gate_last_refusal().count, 0);
    assert_false(rc_gate_admits(UINT64_MAX, NULL));
    errno = 0;
    assert_false(rc_gate_admits(400 * RC_MIB, NULL));
    assert_int_equal(errno, ENOMEM);
    assert_int_equal(rc_gate_last_refusal().request_bytes, 400 * RC_MIB);
    rc_watch_stop();
    assert_true(rc_gate_admits(400 * RC_MIB, NULL));
}

static void with_no_figure_for_what_is_available_the_whole_is_the_bound(void **state)
{
    (void)state;
    rc_os_limit machine = {rc_known(4 * RC_GIB), RC_UNKNOWN, false};
    assert_int_equal(rc_policy_following(RC_GIB, &machine).limit_bytes, (4096 - 256) * RC_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ceiling_follows_the_use_down_and_never_up),
        cmocka_unit_test(the_margin_suits_the_machine),
        cmocka_unit_test(only_growth_past_the_limit_is_a_breach),
        cmocka_unit_test(the_gate_refuses_only_what_could_not_be_filled),
        cmocka_unit_test(with_no_figure_for_what_is_available_the_whole_is_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
