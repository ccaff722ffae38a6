/* The GPU meter and accounts, on a made-up allocator. */
#include "support.h"

#include "gpu/allocator.h"
#include "gpu/driver.h"
#include "log/lap.h"
#include "meter/account.h"

#include <string.h>

enum { GPU = 3 };

static rc_allocator_counters counters;
static uint64_t others_bytes; /* live in a second source */
static bool hook_is_deaf;

static int start_unhooked(void **state)
{
    (void)state;
    rc_allocator_reset();
    const rc_reading zero = rc_known(0);
    counters = (rc_allocator_counters){0, zero, zero, zero, zero, RC_UNKNOWN, false};
    others_bytes = 0;
    hook_is_deaf = true;
    return 0;
}

static int start_hooked(void **state)
{
    start_unhooked(state);
    hook_is_deaf = false;
    rc_allocator_hook_started(true);
    return 0;
}

static void change(int64_t bytes)
{
    counters.live_bytes += (uint64_t)bytes;
    counters.traffic_bytes.value += (uint64_t)(bytes < 0 ? -bytes : bytes);
    counters.held_bytes.value = rc_max(counters.held_bytes.value, counters.live_bytes);
    counters.peak_live_bytes.value = rc_max(counters.peak_live_bytes.value, counters.live_bytes);
    counters.peak_held_bytes.value =
        rc_max(counters.peak_held_bytes.value, counters.held_bytes.value);
    if (!hook_is_deaf)
        rc_allocator_note(GPU, bytes, counters.live_bytes, counters.held_bytes.value);
}

static void gpu_spike(int64_t bytes)
{
    change(bytes);
    change(-bytes);
}

static void report(void)
{
    assert_int_equal(
        rc_allocator_report(RC_SOURCE_HOOKED, GPU, rc_allocator_take_ticket(GPU), &counters),
        RC_OK);
}

static rc_scope *begin(void)
{
    rc_scope *scope;
    report();
    assert_int_equal(rc_scope_begin(&scope), RC_OK);
    return scope;
}

static void assert_ends_with_peak(rc_scope *scope, uint64_t peak_bytes, bool exact)
{
    rc_measurement measured;
    report();
    assert_int_equal(rc_scope_end(scope, &measured), RC_OK);
    assert_int_equal(measured.gpu_count, 1);
    assert_int_equal(measured.gpus[0].ordinal, GPU);
    assert_int_equal(measured.gpus[0].peak_bytes, peak_bytes);
    assert_int_equal(measured.gpus[0].exact, exact);
    assert_int_equal(measured.gpus[0].end_bytes, counters.live_bytes + others_bytes);
    assert_int_equal(measured.gpus[0].cached_bytes,
                     counters.held_bytes.value - counters.live_bytes);
    assert_false(measured.gpus[0].other_bytes.valid); /* there is no driver to ask */
}

static void the_hook_is_exact_through_resets_of_the_counters(void **state)
{
    (void)state;
    gpu_spike(9000);
    change(100);
    rc_scope *outer = begin();
    gpu_spike(700);
    rc_scope *inner = begin();
    gpu_spike(300);
    counters.peak_live_bytes.value = counters.live_bytes;
    counters.traffic_bytes.value = 0;
    gpu_spike(200);
    assert_ends_with_peak(inner, 300, true);
    assert_ends_with_peak(outer, 700, true);
    assert_int_equal(rc_allocator_hook_state(), RC_HOOK_ACTIVE);
}

static void a_hook_that_misses_a_spike_is_found_out(void **state)
{
    (void)state;
    rc_scope *scope = begin();
    gpu_spike(100);
    hook_is_deaf = true;
    gpu_spike(500);
    assert_ends_with_peak(scope, 500, false);
    rc_allocator_hook_started(false);
    assert_int_equal(rc_allocator_hook_state(), RC_HOOK_FAILED);
}

static void a_hook_with_wrong_totals_is_found_out(void **state)
{
    (void)state;
    rc_scope *scope = begin();
    hook_is_deaf = true;
    change(500);
    rc_allocator_note(GPU, 500, 99999, 99999);
    assert_ends_with_peak(scope, 500, true); /* one allocation: the counters prove it */
    assert_int_equal(rc_allocator_hook_state(), RC_HOOK_FAILED);
}

static void allocating_during_a_report_is_no_fault(void **state)
{
    (void)state;
    rc_scope *scope = begin();
    rc_allocator_ticket ticket = rc_allocator_take_ticket(GPU);
    change(10);
    rc_allocator_counters read = counters;
    change(20);
    assert_int_equal(rc_allocator_report(RC_SOURCE_HOOKED, GPU, ticket, &read), RC_OK);
    assert_ends_with_peak(scope, 30, true);
    assert_int_equal(rc_allocator_hook_state(), RC_HOOK_ACTIVE);
}

static void counters_alone_are_exact_only_where_they_prove_it(void **state)
{
    (void)state;
    gpu_spike(9000);
    assert_ends_with_peak(begin(), 0, true);
    rc_scope *scope = begin();
    change(400);
    assert_ends_with_peak(scope, 400, true);
    scope = begin();
    gpu_spike(50);
    assert_ends_with_peak(scope, 0, false);
    scope = begin();
    counters.peak_live_bytes.value = counters.live_bytes;
    gpu_spike(60);
    gpu_spike(70);
    assert_ends_with_peak(scope, 70, false);
}

static void a_late_hook_is_exact_from_the_next_scope(void **state)
{
    (void)state;
    gpu_spike(9000);
    change(100);
    rc_scope *earlier = begin();
    gpu_spike(800);
    rc_allocator_hook_started(false);
    hook_is_deaf = false;
    assert_ends_with_peak(begin(), 0, true);
    rc_scope *later = begin();
    gpu_spike(50);
    assert_ends_with_peak(later, 50, true);
    assert_ends_with_peak(earlier, 50, false);
}

static void a_device_past_the_limit_is_refused(void **state)
{
    (void)state;
    rc_allocator_note(RC_MAX_GPUS, 1, 1, 1);
    rc_allocator_note(-1, 1, 1, 1);
    rc_allocator_ticket ticket = rc_allocator_take_ticket(RC_MAX_GPUS);
    assert_int_equal(rc_allocator_report(RC_SOURCE_HOOKED, RC_MAX_GPUS, ticket, &counters),
                     RC_ERR_LIMIT);
}

static void release(int64_t bytes)
{
    change(-bytes);
    counters.held_bytes.value = counters.live_bytes;
    report();
}

static rc_balance settle(rc_account *account)
{
    rc_statement statement;
    rc_account_settle(account, &statement);
    assert_int_equal(statement.gpu_count, 1);
    return statement.gpus[0];
}

static void an_account_counts_an_interrupted_end(void **state)
{
    (void)state;
    change(1000);
    report();
    rc_account *account;
    assert_int_equal(rc_account_open(false, &account), RC_OK);
    change(600);
    gpu_spike(200);
    report();
    assert_false(settle(account).reclaimed_bytes.valid);
    rc_account_mark(account);
    release(100);
    rc_account_mark(account);
    release(450);
    rc_balance balance = settle(account);
    assert_known(balance.consumed_bytes, 800);
    assert_known(balance.reclaimed_bytes, 750);
    assert_known(balance.peak_bytes, 800);
    assert_int_equal(balance.outstanding_bytes, 50);
    rc_account_close(account);
}

static void an_account_leaves_out_what_an_older_one_frees(void **state)
{
    (void)state;
    change(1000);
    report();
    rc_account *account;
    assert_int_equal(rc_account_open(false, &account), RC_OK);
    change(30);
    report();
    rc_account_suspend(account);
    release(1000);
    assert_int_equal(rc_account_resume(account), RC_OK);
    change(200);
    report();
    rc_account_mark(account);
    release(230);
    rc_balance balance = settle(account);
    assert_known(balance.consumed_bytes, 230);
    assert_known(balance.reclaimed_bytes, 230);
    assert_known(balance.peak_bytes, 230);
    rc_account_close(account);
}

static void report_other(rc_allocator_counters other)
{
    others_bytes = other.live_bytes;
    int source;
    assert_int_equal(rc_allocator_source("other", &source), RC_OK);
    assert_int_equal(rc_allocator_report(source, GPU, rc_allocator_take_ticket(GPU), &other),
                     RC_OK);
}

static void a_source_that_stood_still_keeps_the_sum_exact(void **state)
{
    (void)state;
    const rc_allocator_counters other = {.live_bytes = 700, .allocations = rc_known(3)};
    report_other(other);
    rc_scope *scope = begin();
    gpu_spike(50);
    report_other(other);
    assert_ends_with_peak(scope, 50, true);
}

static void a_source_with_no_peak_may_have_moved(void **state)
{
    (void)state;
    report_other((rc_allocator_counters){.live_bytes = 700});
    rc_scope *scope = begin();
    change(20);
    report_other((rc_allocator_counters){.live_bytes = 730});
    assert_ends_with_peak(scope, 50, false);
}

static void peaks_that_may_not_have_met_are_not_added(void **state)
{
    (void)state;
    rc_scope *scope = begin();
    gpu_spike(50);
    report_other((rc_allocator_counters){.peak_live_bytes = rc_known(80), .lifetime_peaks = true});
    assert_ends_with_peak(scope, 80, false);
}

static void a_lifetime_peak_is_exact_when_it_rises(void **state)
{
    (void)state;
    change(1000);
    rc_allocator_counters other = {.peak_live_bytes = rc_known(80), .lifetime_peaks = true};
    report_other(other);
    rc_scope *scope = begin();
    other.live_bytes = 10;
    report_other(other);
    assert_ends_with_peak(scope, 10, false);
    scope = begin();
    other.peak_live_bytes = rc_known(300);
    report_other(other);
    assert_ends_with_peak(scope, 290, true);
    scope = begin();
    other = (rc_allocator_counters){.live_bytes = 10, .peak_live_bytes = rc_known(400)};
    report_other(other);
    assert_ends_with_peak(scope, 390, false); /* it may have been reset from a higher one */
}

static void a_hidden_cache_is_unknown_and_so_is_what_came_back(void **state)
{
    (void)state;
    rc_account *account;
    assert_int_equal(rc_account_open(false, &account), RC_OK);
    rc_measurement measured;
    report_other((rc_allocator_counters){.live_bytes = 100, .held_bytes = rc_known(160)});
    assert_int_equal(rc_scope_end(begin(), &measured), RC_OK);
    assert_known(rc_gpu_cached(&measured.gpus[0]), 60);
    rc_account_mark(account);
    report_other((rc_allocator_counters){.live_bytes = 0});
    assert_int_equal(rc_scope_end(begin(), &measured), RC_OK);
    assert_false(rc_gpu_cached(&measured.gpus[0]).valid);
    assert_false(settle(account).reclaimed_bytes.valid);
    rc_account_close(account);
}

static void sources_are_limited(void **state)
{
    (void)state;
    int source;
    assert_int_equal(rc_allocator_source("", &source), RC_ERR_INVALID);
    for (int i = 1; i <= RC_MAX_SOURCES; i++)
        assert_int_equal(rc_allocator_source((char[]){(char)('a' + i), 0}, &source),
                         i < RC_MAX_SOURCES ? RC_OK : RC_ERR_LIMIT);
    assert_int_equal(rc_allocator_source("torch", &source), RC_OK);
    assert_int_equal(source, RC_SOURCE_HOOKED);
}

static void an_account_keeps_a_peak_whose_cache_was_emptied_since(void **state)
{
    (void)state;
    report();
    rc_account *account;
    assert_int_equal(rc_account_open(false, &account), RC_OK);
    change(900);
    release(900);
    assert_ends_with_peak(begin(), 0, true);
    rc_account_mark(account);
    assert_known(settle(account).peak_bytes, 900);
    rc_account_close(account);
}

static rc_reading other_bytes_if_the_driver_says(rc_reading own_bytes)
{
    rc_measurement measured;
    assert_int_equal(rc_driver_declare(GPU, &(rc_card){.own_bytes = own_bytes}), RC_OK);
    assert_int_equal(rc_scope_end(begin(), &measured), RC_OK);
    return measured.gpus[0].other_bytes;
}

static void a_drivers_figure_below_the_allocators_is_not_ours(void **state)
{
    (void)state;
    change(500);
    change(-100);
    assert_known(other_bytes_if_the_driver_says(rc_known(530)), 30);
    assert_known(other_bytes_if_the_driver_says(rc_known(500)), 0);
    assert_false(other_bytes_if_the_driver_says(rc_known(499)).valid);
    assert_false(other_bytes_if_the_driver_says(RC_UNKNOWN).valid);
}

static void a_report_that_was_overtaken_is_dropped(void **state)
{
    (void)state;
    rc_scope *scope = begin();
    change(10);
    rc_allocator_ticket ticket = rc_allocator_take_ticket(GPU);
    rc_allocator_counters older = counters;
    change(20);
    report();
    assert_int_equal(rc_allocator_report(RC_SOURCE_HOOKED, GPU, ticket, &older), RC_OK);
    rc_measurement measured;
    assert_int_equal(rc_scope_end(scope, &measured), RC_OK);
    assert_int_equal(measured.gpus[0].end_bytes, 30);
}

static int counts_gpus(void *scope)
{
    rc_measurement measured;
    return rc_scope_end(scope, &measured) != RC_OK || measured.gpu_count > 0;
}

static void a_fork_has_none_of_its_parents_gpus(void **state)
{
    (void)state;
    if (!has_fork)
        skip();
    rc_scope *scope = begin();
    change(10);
    assert_child_passed(start_fork(counts_gpus, scope));
    assert_ends_with_peak(scope, 10, true);
}

static rc_datum in_row(const rc_lap *lap, const char *name)
{
    for (size_t i = 0; i < lap->count; i++)
        if (strcmp(lap->entries[i].name, name) == 0)
            return lap->entries[i].value;
    fail_msg("the row has no %s", name);
    return RC_NO_DATUM;
}

static void a_row_is_not_exact_if_its_gpu_peak_is_not(void **state)
{
    (void)state;
    gpu_spike(9000);
    change(100);
    report();
    rc_laps *laps;
    rc_lap lap;
    assert_int_equal(rc_laps_start(&laps), RC_OK);
    gpu_spike(50);
    change(7);
    report();
    assert_int_equal(rc_laps_take(laps, &lap), RC_OK);
    rc_laps_stop(laps);
    assert_int_equal(in_row(&lap, "gpu3_peak_bytes").integer, 107);
    assert_false(in_row(&lap, "exact").flag);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_hook_is_exact_through_resets_of_the_counters, start_hooked),
        cmocka_unit_test_setup(a_hook_that_misses_a_spike_is_found_out, start_hooked),
        cmocka_unit_test_setup(a_hook_with_wrong_totals_is_found_out, start_hooked),
        cmocka_unit_test_setup(allocating_during_a_report_is_no_fault, start_hooked),
        cmocka_unit_test_setup(counters_alone_are_exact_only_where_they_prove_it, start_unhooked),
        cmocka_unit_test_setup(a_late_hook_is_exact_from_the_next_scope, start_unhooked),
        cmocka_unit_test_setup(a_device_past_the_limit_is_refused, start_hooked),
        cmocka_unit_test_setup(an_account_counts_an_interrupted_end, start_hooked),
        cmocka_unit_test_setup(an_account_leaves_out_what_an_older_one_frees, start_hooked),
        cmocka_unit_test_setup(a_source_that_stood_still_keeps_the_sum_exact, start_hooked),
        cmocka_unit_test_setup(a_source_with_no_peak_may_have_moved, start_hooked),
        cmocka_unit_test_setup(peaks_that_may_not_have_met_are_not_added, start_hooked),
        cmocka_unit_test_setup(a_lifetime_peak_is_exact_when_it_rises, start_hooked),
        cmocka_unit_test_setup(a_hidden_cache_is_unknown_and_so_is_what_came_back, start_hooked),
        cmocka_unit_test_setup(sources_are_limited, start_hooked),
        cmocka_unit_test_setup(an_account_keeps_a_peak_whose_cache_was_emptied_since, start_hooked),
        cmocka_unit_test_setup(a_drivers_figure_below_the_allocators_is_not_ours, start_hooked),
        cmocka_unit_test_setup(a_report_that_was_overtaken_is_dropped, start_unhooked),
        cmocka_unit_test_setup(a_fork_has_none_of_its_parents_gpus, start_hooked),
        cmocka_unit_test_setup(a_row_is_not_exact_if_its_gpu_peak_is_not, start_unhooked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
