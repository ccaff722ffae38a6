/* The guard's arithmetic, its watch on real memory and made-up cgroups, and its gate. */
#include "support.h"

#include "guard/gate.h"
#include "os/guard.h"

#include <stdio.h>
#include <unistd.h>

static _Atomic int breaches;

static void count_breach(const rc_watch_state *state, void *context)
{
    (void)context;
    breaches += state->use_bytes > state->ceiling_bytes;
    rc_watch_forgive();
}

static void start(uint64_t limit_bytes, const char *root)
{
    breaches = 0;
    rc_watch_options options = {
        .limit_bytes = limit_bytes, .root = root, .on_breach = count_breach};
    assert_int_equal(rc_watch_start(&options), RC_OK);
}

static uint64_t use(void)
{
    return rc_os_held_bytes(rc_os_pid()).value;
}

static bool sees_breaches(int count)
{
    for (int i = 0; i < 20000 && breaches < count; i++)
        rc_os_sleep_ns(1000000);
    return breaches == count;
}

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

static uint64_t room_under(const char *root)
{
    rc_watch_state state;
    start(0, root);
    assert_int_equal(rc_watch_look(RC_LOOK_EXACT, &state), RC_OK);
    rc_watch_stop();
    return state.bounds.limit_bytes - state.use_bytes;
}

static void auto_follows_the_tightest_level_and_not_its_file_cache(void **state)
{
    write_file(*state, "proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\n");
    assert_int_equal(room_under(*state), 6 * RC_GIB - 256 * RC_MIB);

    write_file(*state, "proc/self/cgroup", "0::/job/task\n");
    write_file(*state, "proc/self/mountinfo",
               "30 1 0:26 / /v2 rw - cgroup2 cgroup2 rw\n"
               "31 1 0:27 / /v1 rw - cgroup cgroup rw,memory\n");
    write_file(*state, "v2/job/task/memory.max", "4294967296\n");
    write_file(*state, "v2/job/task/memory.current", "0\n");
    assert_int_equal(room_under(*state), 4 * RC_GIB - 256 * RC_MIB);

    write_file(*state, "v2/job/memory.max", "3221225472\n");
    write_file(*state, "v2/job/memory.current", "3221225472\n");
    write_file(*state, "v2/job/memory.stat", "inactive_file 1073741824\nactive_file 1073741824\n");
    assert_int_equal(room_under(*state), 2 * RC_GIB - 256 * RC_MIB);

    write_file(*state, "proc/self/cgroup", "4:memory:/a/b\n0::/job/task\n");
    write_file(*state, "v1/a/memory.limit_in_bytes", "1073741824\n");
    write_file(*state, "v1/a/memory.usage_in_bytes", "1073741824\n");
    write_file(*state, "v1/a/memory.stat", "total_inactive_file 0\ntotal_active_file 536870912\n");
    assert_int_equal(room_under(*state), 256 * RC_MIB);
}

static void without_proc_there_is_nothing_to_follow(void **state)
{
    rc_watch_options options = {.root = *state, .on_breach = count_breach};
    assert_int_equal(rc_watch_start(&options), RC_ERR_UNSUPPORTED);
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

static void pages_that_a_fork_copies_count_and_shared_ones_do_not(void **state)
{
    (void)state;
    char *shared = take_memory(128 * RC_MIB);
    int turn[2];
    assert_int_equal(pipe(turn), 0);
    start(use() + 100 * RC_MIB, NULL);
    int pid = fork();
    if (pid == 0) {
        char byte;
        bool told = read(turn[0], &byte, 1) == 1;
        for (uint64_t at = 0; at < 128 * RC_MIB; at += 4096)
            shared[at]++;
        bool unwatched = rc_gate_admits(100 * RC_GIB, NULL);
        _exit(!(told && unwatched && read(turn[0], &byte, 1) == 1));
    }
    rc_os_sleep_ns(200000000);
    int before = breaches;
    assert_int_equal(write(turn[1], "x", 1), 1);
    bool seen = sees_breaches(1);
    assert_int_equal(write(turn[1], "x", 1), 1);
    assert_child_passed(pid);
    rc_watch_stop();
    give_memory(shared, 128 * RC_MIB);
    assert_int_equal(before, 0);
    assert_true(seen);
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
    assert_false(rc_gate_admits(400 * RC_MIB, NULL));
    assert_int_equal(rc_gate_last_refusal().request_bytes, 400 * RC_MIB);
    rc_watch_stop();
    assert_true(rc_gate_admits(400 * RC_MIB, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ceiling_follows_the_use_down_and_never_up),
        cmocka_unit_test(the_margin_suits_the_machine),
        ROOTED(auto_follows_the_tightest_level_and_not_its_file_cache),
        ROOTED(without_proc_there_is_nothing_to_follow),
        cmocka_unit_test(only_growth_past_the_limit_is_a_breach),
        cmocka_unit_test(pages_that_a_fork_copies_count_and_shared_ones_do_not),
        cmocka_unit_test(the_gate_refuses_only_what_could_not_be_filled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
