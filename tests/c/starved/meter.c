/* Scopes, accounts, limits and the guard: a figure is right, or it is unknown. */
#include "famine.h"
#include "watches.h"

#include "guard/gate.h"
#include "meter/account.h"
#include "meter/curve.h"
#include "meter/host.h"
#include "meter/pages.h"
#include "meter/standing.h"

#include <stdlib.h>
#include <string.h>

#define TAKEN_BYTES (16 * RC_MIB)

static bool is_about_taken(uint64_t bytes, uint64_t tolerance_bytes)
{
    uint64_t off_bytes = rc_max(bytes, TAKEN_BYTES) - rc_min(bytes, TAKEN_BYTES);
    return off_bytes <= tolerance_bytes + TAKEN_BYTES / 2;
}

static uint64_t tolerance(void)
{
    static rc_standing standing;
    feed();
    rc_standing_read(0, &standing);
    return standing.now.host.tolerance_bytes;
}

/* These two run in forks too, and so return what an exit status would be. */
static int measure_a_spike(void *unused)
{
    (void)unused;
    rc_scope *outer;
    rc_scope *inner;
    rc_measurement measured;
    starve();
    if (rc_scope_begin(&outer) != RC_OK)
        return !went_hungry() || outer;
    spike(TAKEN_BYTES);
    if (rc_scope_begin(&inner) == RC_OK)
        rc_scope_end(inner, NULL);
    rc_scope_end(outer, &measured);
    if (!measured.host.valid || !measured.host.exact)
        return !went_hungry();
    return !is_about_taken(measured.host.peak_bytes, tolerance());
}

static int keep_an_account(void *unused)
{
    (void)unused;
    rc_account *account;
    static rc_statement statement;
    starve();
    if (rc_account_open(false, &account) != RC_OK)
        return !went_hungry() || account;
    void *memory = take_memory(TAKEN_BYTES);
    rc_account_suspend(account);
    rc_account_resume(account);
    rc_account_mark(account);
    give_memory(memory, TAKEN_BYTES);
    rc_account_settle(account, &statement);
    rc_account_close(account);
    const rc_balance *host = &statement.host;
    if (!host->consumed_bytes.valid)
        return !went_hungry();
    return !is_about_taken(host->consumed_bytes.value, tolerance()) ||
           !is_about_taken(host->reclaimed_bytes.value, tolerance());
}

/* The first reading makes the buffer that all later ones use. */
static void a_new_process_has_true_figures_or_none(void **state)
{
    (void)state;
    while (next_famine())
        assert_child_passed(start_fork(measure_a_spike, NULL));
    while (next_famine())
        assert_child_passed(start_fork(keep_an_account, NULL));
}

static void scopes_and_accounts_leak_nothing(void **state)
{
    while (next_famine())
        assert_int_equal(measure_a_spike(*state) | keep_an_account(*state), 0);
}

static void make_cgroup(const char *root)
{
    write_file(root, "proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\n");
    write_file(root, "proc/self/cgroup", "0::/job/task\n");
    write_file(root, "proc/self/mountinfo", "30 1 0:26 / /v2 rw - cgroup2 cgroup2 rw\n");
    write_file(root, "v2/job/memory.max", "2147483648\n");
    write_file(root, "v2/job/memory.current", "2147483648\n");
    write_file(root, "v2/job/memory.stat", "inactive_file 1073741824\n");
}

static void the_machines_size_never_passes_for_the_cgroups(void **state)
{
    make_cgroup(*state);
    while (next_famine()) {
        rc_os_limit limit;
        starve();
        rc_os_read_limit(*state, &limit);
        feed();
        if (limit.limit_bytes.valid || !went_hungry())
            assert_known(limit.limit_bytes, 2 * RC_GIB);
        if (limit.available_bytes.valid || !went_hungry())
            assert_known(limit.available_bytes, RC_GIB);
    }
}

static void the_guard_starts_with_the_true_limit_or_not_at_all(void **state)
{
    make_cgroup(*state);
    rc_watch_options options = {.root = *state, .on_breach = count_breach};
    while (next_famine()) {
        starve();
        if (!fed_and_succeeded(rc_watch_start(&options)))
            continue;
        rc_watch_state seen;
        starve();
        rc_status status = rc_watch_look(RC_LOOK_EXACT, &seen);
        bool admits = rc_gate_admits(3 * RC_GIB, NULL);
        feed();
        rc_watch_stop();
        assert_int_equal(status, RC_OK);
        assert_known(seen.machine.limit_bytes, 2 * RC_GIB);
        assert_false(admits);
    }
}

static void the_public_limit_is_set_or_says_why_not(void **state)
{
    (void)state;
    uint64_t half_bytes;
    assert_int_equal(rc_limit_parse("50%", &half_bytes), RC_OK);
    while (next_famine()) {
        uint64_t bytes = 0;
        starve();
        rc_status status = rc_limit_parse("50%", &bytes);
        if (status == RC_OK)
            status = rc_limit_set(RC_LIMIT_AUTO, NULL, NULL);
        if (fed_and_succeeded(status))
            assert_int_equal(bytes, half_bytes);
        else
            assert_non_null(strstr(rc_last_error(), "out of memory"));
        rc_limit_clear();
    }
}

static void a_set_of_pages_is_whole_or_refused(void **state)
{
    (void)state;
    char *memory = take_memory(RC_MIB);
    while (next_famine()) {
        rc_array ranges = {0};
        rc_os_pages *reader = NULL;
        starve();
        rc_status status = rc_os_list_writable(&ranges);
        if (status == RC_OK)
            status = rc_os_pages_open(&reader);
        if (fed_and_succeeded(status)) {
            const rc_os_range *last = (const rc_os_range *)ranges.items + ranges.count - 1;
            assert_true(last->end > (uintptr_t)memory);
            assert_int_equal(rc_pages_count(reader, NULL, (uintptr_t)memory, RC_MIB), RC_MIB);
        }
        rc_os_pages_close(reader);
        rc_array_free(&ranges);
    }
    give_memory(memory, RC_MIB);
}

static void a_curve_has_the_values_that_it_took(void **state)
{
    (void)state;
    while (next_famine()) {
        rc_curve curve = {0};
        size_t taken = 0;
        for (int second = 0; second < 200; second++) {
            starve();
            taken += fed_and_succeeded(rc_curve_add(&curve, second, 1, second));
        }
        assert_int_equal(curve.points.count, taken);
        assert_true(curve.whole.weight == (double)taken);
        rc_curve_free(&curve);
    }
}

int starve_meter(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(a_new_process_has_true_figures_or_none),
        STARVED(scopes_and_accounts_leak_nothing),
        STARVED(the_machines_size_never_passes_for_the_cgroups),
        STARVED(a_set_of_pages_is_whole_or_refused),
        STARVED(a_curve_has_the_values_that_it_took),
        STARVED(the_guard_starts_with_the_true_limit_or_not_at_all),
        STARVED(the_public_limit_is_set_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
