#include "support.h"

#include "meter/walks.h"

#define SECOND ((uint64_t)1000000000)

enum { WORKERS = 10, MIB_SHARED = 1100 };

static rc_share start(uint64_t anonymous_mib, uint64_t file_mib, bool forked)
{
    return rc_share_start((uint64_t[]){anonymous_mib * RC_MIB, file_mib * RC_MIB, 0}, forked);
}

static uint64_t resize(rc_share *share, uint64_t anonymous_mib, uint64_t faulted_mib)
{
    uint64_t bytes[] = {anonymous_mib * RC_MIB, share->bytes[RC_PAGES_FILE], 0};
    return rc_share_update(share, bytes, faulted_mib * RC_MIB) / RC_MIB;
}

static rc_share_sum add_up(const rc_share *shares, size_t count)
{
    rc_share_sum sum = {0};
    for (size_t i = 0; i < count; i++)
        rc_share_add(&sum, &shares[i]);
    return sum;
}

static uint64_t total_mib(const rc_share *shares, size_t count)
{
    rc_share_sum sum = add_up(shares, count);
    return (rc_share_total(&sum) + RC_MIB / 2) / RC_MIB;
}

static void fork_workers(rc_share *family)
{
    for (int i = 0; i <= WORKERS; i++)
        family[i] = start(MIB_SHARED, 20, i > 0);
}

static void without_a_walk_forks_add_what_they_grow_by(void **state)
{
    (void)state;
    rc_share family[WORKERS + 1];
    fork_workers(family);
    assert_int_equal(total_mib(family, WORKERS + 1), 1120);
    assert_int_equal(resize(&family[3], MIB_SHARED + 50, 50), 0);
    assert_int_equal(total_mib(family, WORKERS + 1), 1170);
    /* Copies show only as faults, and what is freed may have been shared. */
    assert_int_equal(resize(&family[4], MIB_SHARED, 30), 30);
    assert_int_equal(resize(&family[5], 0, 0), MIB_SHARED);
    assert_int_equal(total_mib(family, WORKERS + 1), 1170);
}

static void a_walk_stays_right_when_the_workers_are_replaced(void **state)
{
    (void)state;
    rc_share family[WORKERS + 1];
    fork_workers(family);
    for (int i = 0; i <= WORKERS; i++) { /* each worker has 10 MiB of its own */
        resize(&family[i], MIB_SHARED + (i ? 10 : 0), 0);
        rc_share_settle(&family[i], (uint64_t[]){1000 * RC_MIB, 19 * RC_MIB, 0});
    }
    rc_shares_favour_parents(family, WORKERS + 1, sizeof *family);
    assert_int_equal(total_mib(family, WORKERS + 1), 1220);
    assert_int_equal(total_mib(family, 6), 1170);
    family[1] = start(MIB_SHARED, 20, true);
    family[2] = start(70, 5, false);
    assert_int_equal(total_mib(family, 3), 1190);
}

static void one_process_is_its_resident_size(void **state)
{
    (void)state;
    rc_share orphan = start(300, 20, true);
    assert_int_equal(total_mib(&orphan, 1), 320);
    rc_share_settle(&orphan, (uint64_t[]){100 * RC_MIB, 19 * RC_MIB, 0});
    assert_int_equal(total_mib(&orphan, 1), 320);
}

/* Returns the time spent walking, in a run where everything is always in doubt. */
static uint64_t walk_for(uint64_t seconds, const rc_share_sum *sum, rc_reading limit_bytes)
{
    rc_walks walks = {0};
    uint64_t bytes = rc_share_total(sum);
    for (uint64_t now_ns = SECOND; now_ns < seconds * SECOND; now_ns += SECOND / 10) {
        walks.doubt_bytes += bytes;
        if (rc_walks_due(&walks, sum, limit_bytes, now_ns))
            rc_walks_record(&walks, bytes, 2 * bytes, SECOND / 10, now_ns);
    }
    return walks.spent_ns;
}

static void walks_keep_to_their_budget_unless_a_limit_is_near(void **state)
{
    (void)state;
    rc_share family[WORKERS + 1];
    fork_workers(family);
    rc_share_sum sum = add_up(family, WORKERS + 1);
    assert_in_range(walk_for(3600, &sum, RC_UNKNOWN), 3 * SECOND, 4 * SECOND);
    assert_in_range(walk_for(3600, &sum, rc_known(100 * RC_GIB)), 3 * SECOND, 4 * SECOND);
    assert_in_range(walk_for(3600, &sum, rc_known(2 * RC_GIB)), 300 * SECOND, 370 * SECOND);
}

static void a_program_under_a_shell_is_never_walked(void **state)
{
    (void)state;
    rc_share pair[] = {start(1, 2, false), start(8192, 200, false)};
    rc_share_sum sum = add_up(pair, 2);
    assert_int_equal(walk_for(3600, &sum, rc_known(9 * RC_GIB)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_walk_forks_add_what_they_grow_by),
        cmocka_unit_test(a_walk_stays_right_when_the_workers_are_replaced),
        cmocka_unit_test(one_process_is_its_resident_size),
        cmocka_unit_test(walks_keep_to_their_budget_unless_a_limit_is_near),
        cmocka_unit_test(a_program_under_a_shell_is_never_walked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
