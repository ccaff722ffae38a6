#include "scopes.h"

#include "meter/host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void a_spike_is_seen_after_a_larger_one(void **state)
{
    (void)state;
    spike(200 * RC_MIB);
    rc_scope *scope = begin();
    spike(40 * RC_MIB);
    assert_peak(end(scope), 40 * RC_MIB);
}

static void scopes_nest_and_overlap(void **state)
{
    (void)state;
    rc_scope *outer = begin();
    spike(90 * RC_MIB);
    rc_scope *first = begin();
    spike(60 * RC_MIB);
    rc_scope *second = begin();
    spike(20 * RC_MIB);
    assert_peak(end(first), 60 * RC_MIB);
    spike(30 * RC_MIB);
    assert_peak(end(outer), 90 * RC_MIB);
    assert_peak(end(second), 30 * RC_MIB);
    assert_false(rc_scope_any_open());
}

static void freeing_gives_a_negative_delta_and_no_peak(void **state)
{
    (void)state;
    void *memory = take_memory(50 * RC_MIB);
    rc_scope *scope = begin();
    give_memory(memory, 50 * RC_MIB);
    rc_host_usage host = end(scope);
    assert_peak(host, 0);
    assert_near((uint64_t)-host.delta_bytes, 50 * RC_MIB, host.tolerance_bytes + SLACK_BYTES);
}

static atomic_bool churning;

static void *churn_scopes(void *unused)
{
    while (churning) {
        rc_scope *scope;
        rc_measurement measured;
        if (rc_scope_begin(&scope) != RC_OK || rc_scope_end(scope, &measured) != RC_OK ||
            measured.host.delta_bytes > (int64_t)measured.host.peak_bytes)
            abort();
    }
    return unused;
}

static int finds_no_scope(void *unused)
{
    (void)unused;
    return !rc_scope_any_open();
}

static void other_threads_and_forks_hide_no_spike(void **state)
{
    (void)state;
    rc_scope *outer = begin();
    pthread_t threads[3];
    churning = true;
    for (size_t i = 0; i < RC_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn_scopes, NULL), 0);
    for (int round = 0; round < 10; round++) {
        rc_scope *scope = begin();
        spike(32 * RC_MIB);
        rc_host_usage host = end(scope);
        assert_true(!host.exact ||
                    host.peak_bytes + host.tolerance_bytes + SLACK_BYTES >= 32 * RC_MIB);
        if (has_fork) /* it must not find the lock held */
            assert_child_passed(start_fork(finds_no_scope, NULL));
    }
    churning = false;
    for (size_t i = 0; i < RC_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    end(outer);
}

static void sampling_sees_a_lasting_spike_and_says_so(void **state)
{
    (void)state;
    spike(128 * RC_MIB); /* so that the next is no record */
    rc_host_set_sampled(true);
    rc_scope *scope = begin();
    void *memory = take_memory(64 * RC_MIB);
    usleep(500000);
    give_memory(memory, 64 * RC_MIB);
    rc_host_usage host = end(scope);
    rc_host_usage next = end(begin());
    rc_host_set_sampled(false);
    assert_false(host.exact);
    assert_near(host.peak_bytes, 64 * RC_MIB, 8 * RC_MIB);
    assert_in_range(next.peak_bytes, 0, 8 * RC_MIB);
}

static void a_layout_that_overflows_is_refused(void **state)
{
    (void)state;
    rc_measurement measured;
    rc_layout layouts[5];
    for (size_t i = 0; i < RC_COUNT(layouts); i++)
        layouts[i] = *rc_layout_here();
    layouts[0].bytes--;
    layouts[1].gpu_count_at++;
    layouts[2].gpus_at = SIZE_MAX;
    layouts[3].gpu_bytes = 0;
    layouts[4].gpu_slots = SIZE_MAX;
    for (size_t i = 0; i < RC_COUNT(layouts); i++)
        assert_int_equal(rc_scope_end_as(begin(), &measured, &layouts[i]), RC_ERR_INVALID);
    assert_int_equal(rc_scope_end_as(begin(), &measured, NULL), RC_ERR_INVALID);
    assert_false(rc_scope_any_open());
}

static void null_arguments_are_refused(void **state)
{
    (void)state;
    rc_measurement measured;
    assert_int_equal(rc_scope_begin(NULL), RC_ERR_INVALID);
    assert_int_equal(rc_scope_end(NULL, &measured), RC_ERR_INVALID);
    assert_int_equal(rc_scope_end(begin(), NULL), RC_OK);
    assert_string_equal(rc_status_text(RC_ERR_STOPPED), "interrupted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spike_is_seen_after_a_larger_one),
        cmocka_unit_test(scopes_nest_and_overlap),
        cmocka_unit_test(freeing_gives_a_negative_delta_and_no_peak),
        cmocka_unit_test(other_threads_and_forks_hide_no_spike),
        cmocka_unit_test(a_layout_that_overflows_is_refused),
        cmocka_unit_test(null_arguments_are_refused),
        cmocka_unit_test(sampling_sees_a_lasting_spike_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
